//! Finding the places in an area.

use std::ops::Range;

use hotslot_collections::sorted_set::{self, Cut, SortedSet, SortedSetView};

use super::query::{Details, Order, Query, Syntax};
use super::{grid, wire};
use crate::families::sorted_set::{read, store};
use crate::prelude::*;

const SOURCE: Keys = Keys::at(1, KeyUse::READ);

pub(super) const COMMANDS: &[Command] = &[
    Command::new("geosearch", -7, |cx, args| search(cx, args, Syntax::Search, None))
        .reads(Keys::READ)
        .doc(
            "key [FROMMEMBER member | FROMLONLAT longitude latitude] \
             <BYRADIUS radius <M | KM | FT | MI> | BYBOX width height <M | KM | FT | MI> | \
             BYPOLYGON num-vertices longitude latitude [longitude latitude ...]> \
             [ASC | DESC] [COUNT count [ANY]] [WITHCOORD] [WITHDIST] [WITHHASH]",
            "Returns the places in a circle, a box or a polygon.",
        ),
    Command::new("geosearchstore", -8, |cx, args| search(cx, args, Syntax::Search, Some(args[1])))
        .grows(&[Keys::at(1, KeyUse::REPLACE), Keys::at(2, KeyUse::READ)])
        .doc(
            "destination source [FROMMEMBER member | FROMLONLAT longitude latitude] \
             <BYRADIUS radius <M | KM | FT | MI> | BYBOX width height <M | KM | FT | MI> | \
             BYPOLYGON num-vertices longitude latitude [longitude latitude ...]> \
             [ASC | DESC] [COUNT count [ANY]] [STOREDIST]",
            "Stores the result of GEOSEARCH.",
        ),
    Command::new("georadius", -6, |cx, args| search(cx, args, Syntax::Radius, None))
        .grows(&[SOURCE, Keys::found(|args| find_destination(args, 6), KeyUse::REPLACE)])
        .doc(
            "key longitude latitude radius <M | KM | FT | MI> [WITHCOORD] [WITHDIST] [WITHHASH] \
             [COUNT count [ANY]] [ASC | DESC] [STORE key | STOREDIST key]",
            "Returns or stores the places around a point.",
        ),
    Command::new("georadius_ro", -6, |cx, args| search(cx, args, Syntax::Radius, None))
        .reads(Keys::READ)
        .doc(
            "key longitude latitude radius <M | KM | FT | MI> [WITHCOORD] [WITHDIST] [WITHHASH] \
             [COUNT count [ANY]] [ASC | DESC]",
            "Returns the places around a point.",
        ),
    Command::new("georadiusbymember", -5, |cx, args| {
        search(cx, args, Syntax::RadiusByMember, None)
    })
    .grows(&[SOURCE, Keys::found(|args| find_destination(args, 5), KeyUse::REPLACE)])
    .doc(
        "key member radius <M | KM | FT | MI> [WITHCOORD] [WITHDIST] [WITHHASH] \
             [COUNT count [ANY]] [ASC | DESC] [STORE key | STOREDIST key]",
        "Returns or stores the places around another.",
    ),
    Command::new("georadiusbymember_ro", -5, |cx, args| {
        search(cx, args, Syntax::RadiusByMember, None)
    })
    .reads(Keys::READ)
    .doc(
        "key member radius <M | KM | FT | MI> [WITHCOORD] [WITHDIST] [WITHHASH] \
             [COUNT count [ANY]] [ASC | DESC]",
        "Returns the places around another.",
    ),
];

/// The key after the last STORE or STOREDIST among the options, which start at `at`.
fn find_destination(args: &[&[u8]], mut at: usize) -> Range<usize> {
    let mut found = 0..0;
    while at + 1 < args.len() {
        if let b"STORE" | b"STOREDIST" = &*upper(args[at]) {
            at += 1;
            found = at..at + 1;
        }
        at += 1;
    }
    found
}

/// A place that was found.
struct Hit<'a> {
    name: &'a [u8],
    score: f64,
    /// In the query's unit.
    distance: f64,
}

fn search(
    cx: &mut Context<'_>,
    args: Args<'_>,
    syntax: Syntax,
    destination: Option<&[u8]>,
) -> Outcome {
    let key_at = 1 + usize::from(destination.is_some());
    let set = read(&mut cx.keyspace, args[key_at])?;
    let query = Query::parse(cx.command, syntax, set, destination, Words(&args[key_at + 1..]))?;
    query.check(syntax, args[0])?;
    let mut hits = find(set, &query);
    arrange(&mut hits, &query);
    if let Some(destination) = query.destination {
        let result = to_sorted_set(&hits, query.stores_distance);
        let event_name = if syntax == Syntax::Search { "geosearchstore" } else { "georadiusstore" };
        store(cx, destination, result, event_name);
    } else {
        cx.out.array(hits.len());
        hits.iter().for_each(|hit| reply_hit(cx.out, hit, query.details));
    }
    Ok(())
}

fn find<'s>(set: SortedSetView<'s>, query: &Query<'_>) -> Vec<Hit<'s>> {
    let Some(shape) = &query.shape else { return Vec::new() };
    let candidates = shape.cover(query.centre).flat_map(|scores| {
        set.iter_from(Cut::BeforeScore(scores.start))
            .take_while(move |member| member.1 < scores.end)
    });
    let is_near = shape.rough_test(query.centre);
    let hits = candidates.filter_map(|(name, score)| {
        let point = Some(grid::point(score)).filter(&is_near)?;
        let meters = shape.meters_if_inside(query.centre, point)?;
        Some(Hit { name, score, distance: meters / query.unit_meters })
    });
    hits.take(query.count.filter(|_| query.takes_any).unwrap_or(usize::MAX)).collect()
}

/// Sorts the hits and keeps as many as are wanted. A count without ANY means the nearest.
fn arrange(hits: &mut Vec<Hit<'_>>, query: &Query<'_>) {
    let implied = (query.count.is_some() && !query.takes_any).then_some(Order::NearestFirst);
    let Some(order) = query.order.or(implied) else { return };
    let compare = |a: &Hit<'_>, b: &Hit<'_>| match order {
        Order::NearestFirst => a.distance.total_cmp(&b.distance),
        Order::FarthestFirst => b.distance.total_cmp(&a.distance),
    };
    if let Some(count) = query.count.filter(|&count| count < hits.len()) {
        hits.select_nth_unstable_by(count, compare);
        hits.truncate(count);
    }
    hits.sort_by(compare);
}

fn to_sorted_set(hits: &[Hit<'_>], by_distance: bool) -> SortedSet {
    let members =
        hits.iter().map(|hit| (hit.name, if by_distance { hit.distance } else { hit.score }));
    let mut members: Vec<_> = members.collect();
    members.sort_by(sorted_set::compare);
    SortedSet::from_sorted(members.iter().copied())
}

fn reply_hit(out: &mut Reply, hit: &Hit<'_>, details: Details) {
    if details.len() > 0 {
        out.array(1 + details.len());
    }
    out.bulk(hit.name);
    if details.distance {
        wire::reply_distance(out, hit.distance);
    }
    if details.score {
        out.int(hit.score as i64);
    }
    if details.coordinates {
        wire::reply_point(out, grid::point(hit.score));
    }
}
