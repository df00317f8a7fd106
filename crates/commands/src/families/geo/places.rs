//! Adding places and looking them up.

use smallvec::SmallVec;

use super::earth::Point;
use super::{grid, wire};
use crate::families::sorted_set::{AddOptions, read};
use crate::prelude::*;

pub(super) const COMMANDS: &[Command] = &[
    Command::new("geoadd", -5, geoadd).grows(Keys::CHANGE).member(-1).doc(
        "key [NX | XX] [CH] longitude latitude member [longitude latitude member ...]",
        "Adds places to a sorted set, or moves them.",
    ),
    Command::new("geopos", -2, |cx, args| describe(cx, args, wire::reply_point, Reply::null_array))
        .reads(Keys::READ)
        .member(2)
        .doc("key [member [member ...]]", "Returns the longitude and latitude of places."),
    Command::new("geohash", -2, |cx, args| describe(cx, args, reply_geohash, Reply::null))
        .reads(Keys::READ)
        .doc("key [member [member ...]]", "Returns the standard geohashes of places."),
    Command::new("geodist", -4, geodist)
        .reads(Keys::READ)
        .member(2)
        .doc("key member1 member2 [M | KM | FT | MI]", "Returns the distance between two places."),
];

fn geoadd(cx: &mut Context<'_>, args: Args<'_>) -> Outcome {
    let mut options = AddOptions::default();
    let keywords = args[2..].iter().take_while(|word| options.accept(&upper(word))).count();
    let (places, left_over) = args[2 + keywords..].as_chunks();
    if places.is_empty() || !left_over.is_empty() || options.only_new && options.only_old {
        return Err(Error::SYNTAX);
    }
    let mut members = SmallVec::<[_; 16]>::with_capacity(places.len());
    for &[longitude, latitude, name] in places {
        members.push((name, grid::score(wire::parse_point(longitude, latitude)?)));
    }
    options.add(cx, args[1], &members)
}

/// Answers with what `found` or `missing` writes for each named place.
fn describe(
    cx: &mut Context<'_>,
    args: Args<'_>,
    found: fn(&mut Reply, Point),
    missing: fn(&mut Reply),
) -> Outcome {
    let set = read(&mut cx.keyspace, args[1])?;
    cx.out.array(args.len() - 2);
    for name in &args[2..] {
        match set.score(name) {
            Some(score) => found(cx.out, grid::point(score)),
            None => missing(cx.out),
        }
    }
    Ok(())
}

fn reply_geohash(out: &mut Reply, point: Point) {
    out.bulk(grid::geohash(point));
}

fn geodist(cx: &mut Context<'_>, args: Args<'_>) -> Outcome {
    let unit_meters = text::optional(&args[4..])?.map_or(Ok(1.0), wire::parse_unit)?;
    let set = read(&mut cx.keyspace, args[1])?;
    match [args[2], args[3]].map(|name| set.score(name).map(grid::point)) {
        [Some(from), Some(to)] => wire::reply_distance(cx.out, from.meters_to(to) / unit_meters),
        _ => cx.out.null(),
    }
    Ok(())
}
