use std::collections::BTreeMap;

use fastrand::Rng;

use super::*;

type OwnedFields = Vec<(Vec<u8>, Vec<u8>)>;

const START: Position = Position { last_id: Id::MIN, read: None };

fn append(stream: &mut Stream, id: Id, fields: &OwnedFields) -> bool {
    stream.append(id, fields.iter().map(|(name, value)| (&name[..], &value[..])))
}

/// A stream with the IDs `1-0` to `count-0`.
fn numbered(count: u64) -> Stream {
    let mut stream = Stream::empty();
    let fields = vec![(b"sensor".to_vec(), vec![7; 8]), (b"reading".to_vec(), vec![9; 8])];
    (1..=count).for_each(|ms| assert!(append(&mut stream, Id::new(ms, 0), &fields)));
    stream
}

fn owned(record: Record) -> (Id, OwnedFields) {
    (record.id, record.fields.map(|(name, value)| (name.to_vec(), value.to_vec())).collect())
}

fn random_fields(rng: &mut Rng) -> OwnedFields {
    let count = if rng.u8(..8) == 0 { rng.usize(1..4) } else { 2 };
    let field = |index| {
        let name = if rng.u8(..20) == 0 { vec![b'n'; rng.usize(..200)] } else { vec![index as u8] };
        let limit = if rng.u8(..200) == 0 { 70_000 } else { 12 };
        (name, vec![rng.u8(..); rng.usize(..limit)])
    };
    (0..count).map(field).collect()
}

fn assert_bytes_are_counted(stream: &mut Stream) {
    let counted = stream.heap_bytes();
    stream.large.recount();
    assert_eq!(counted, stream.heap_bytes());
    assert!(counted < 3 * stream.duplicate().heap_bytes(), "most of it is spare capacity");
}

#[test]
fn the_log_matches_a_model() {
    for seed in 0..12 {
        let mut rng = Rng::with_seed(seed);
        let (mut stream, mut model) = (Stream::empty(), BTreeMap::new());
        for _ in 0..2500 {
            step_log(&mut rng, &mut stream, &mut model);
            assert_eq!(stream.log().len(), model.len(), "seed {seed}");
        }
        assert!(stream.log().iter().map(owned).eq(model), "seed {seed}");
        assert_bytes_are_counted(&mut stream);
        stream.trim(Trim { keep: Keep::Newest(0), approximate_limit: None });
        assert_eq!(stream.heap_bytes(), Stream::empty().heap_bytes());
    }
}

fn step_log(rng: &mut Rng, stream: &mut Stream, model: &mut BTreeMap<Id, OwnedFields>) {
    let last = stream.log().history().last_id;
    let mut any_id = || Id::new(rng.u64(..last.ms + 2), rng.u64(..3));
    let (id, other) = (any_id(), any_id());
    match rng.u16(..1000) {
        0..600 => {
            let id = if rng.bool() { last.next().unwrap() } else { Id::new(last.ms + 1, id.seq) };
            let fields = random_fields(rng);
            assert!(append(stream, id, &fields) && !append(stream, id, &fields));
            model.insert(id, fields);
        }
        600..850 => assert_eq!(stream.delete(id), model.remove(&id).is_some()),
        850..853 => {
            let kept = model.split_off(&id);
            let trim = Trim { keep: Keep::From(id), approximate_limit: None };
            assert_eq!(stream.trim(trim), std::mem::replace(model, kept).len());
        }
        853..870 => {
            let count = model.len().saturating_sub(rng.usize(..8));
            stream.trim(Trim { keep: Keep::Newest(count as u64), approximate_limit: None });
            (count..model.len()).for_each(|_| drop(model.pop_first()));
        }
        870..900 => {
            // Sets the last ID back over a deleted record, so that its ID is used again.
            let Some((top, _)) = model.pop_last() else { return };
            assert!(stream.delete(top));
            let last_id = model.last_key_value().map_or(Id::MIN, |(id, _)| *id);
            assert!(stream.set_history(History { last_id, ..stream.log().history() }));
        }
        _ => check_range(stream.log(), model, id, other),
    }
}

fn check_range(log: &Log, model: &BTreeMap<Id, OwnedFields>, start: Id, end: Id) {
    let expected: Vec<_> = model.keys().copied().filter(|id| (start..=end).contains(id)).collect();
    let range = log.range(start, end);
    assert!(range.clone().map(|record| record.id).eq(expected.iter().copied()));
    assert!(range.clone().rev().map(|record| record.id).eq(expected.iter().rev().copied()));
    for limit in [0, 1, 70, usize::MAX] {
        assert_eq!(range.len_up_to(limit), expected.len().min(limit));
    }
    assert_eq!(log.get(start).map(|record| owned(record).1).as_ref(), model.get(&start));
    let next = model.keys().copied().find(|id| *id > start);
    assert_eq!(log.after(start).next().map(|record| record.id), next);
}

#[test]
fn extreme_ids_share_a_chunk() {
    let ids = [Id::new(0, 1), Id::new(0, u64::MAX), Id::new(u64::MAX, 0), Id::MAX];
    let mut stream = Stream::empty();
    ids.iter().for_each(|&id| assert!(append(&mut stream, id, &vec![(vec![], vec![])])));
    assert!(stream.log().range(Id::MIN, Id::MAX).map(|record| record.id).eq(ids));
    assert_eq!(stream.log().after(Id::MAX).count(), 0);
}

#[test]
fn an_approximate_trim_drops_whole_chunks_within_its_limit() {
    let check = |keep, limit, removed| {
        assert_eq!(numbered(350).trim(Trim { keep, approximate_limit: Some(limit) }), removed);
    };
    check(Keep::Newest(251), u64::MAX, 0);
    check(Keep::Newest(250), u64::MAX, 100);
    check(Keep::Newest(0), u64::MAX, 350);
    check(Keep::Newest(0), 299, 200);
    check(Keep::From(Id::new(200, 0)), u64::MAX, 100);
    check(Keep::From(Id::new(200, 1)), u64::MAX, 200);
}

#[test]
fn a_record_costs_under_eight_bytes_beyond_its_two_values() {
    let stream = numbered(10_000);
    assert!(stream.heap_bytes() < 10_000 * (16 + 8), "{}", stream.heap_bytes());
}

#[test]
fn lag_is_unknown_only_while_a_deleted_record_is_ahead() {
    let mut stream = numbered(5);
    stream.create_group(b"g", START);
    let read = |stream: &mut Stream, ms| {
        let mut group = stream.group_mut(b"g").unwrap();
        group.advance(Id::new(ms, 0));
        (group.position().read, group.position().lag(group.log()))
    };
    assert_eq!(START.lag(stream.log()), Some(5));
    assert_eq!(read(&mut stream, 1), (Some(1), Some(4)));
    assert_eq!(read(&mut stream, 2), (Some(2), Some(3)));
    stream.delete(Id::new(4, 0));
    assert_eq!(read(&mut stream, 3), (None, None));
    assert_eq!(read(&mut stream, 5), (Some(5), Some(0)));
}

#[test]
fn pending_lists_match_a_model() {
    for seed in 0..8 {
        let mut rng = Rng::with_seed(seed);
        let (mut stream, mut model) = (Stream::empty(), BTreeMap::new());
        assert!(stream.create_group(b"g", START) && !stream.create_group(b"g", START));
        for step in 0..4000 {
            step_group(&mut rng, step, &mut stream.group_mut(b"g").unwrap(), &mut model);
        }
        check_pending(stream.group(b"g").unwrap(), &model, Id::new(rng.u64(..1000), 0));
        assert_bytes_are_counted(&mut stream);
        assert!(stream.destroy_group(b"g"));
        assert_eq!(stream.heap_bytes(), Stream::empty().heap_bytes());
    }
}

/// The owner's one-byte name and the delivery time, by ID.
type PendingModel = BTreeMap<Id, (u8, u64)>;

fn step_group(rng: &mut Rng, step: u64, group: &mut GroupMut, model: &mut PendingModel) {
    let (name, any_id) = (rng.u8(..5), Id::new(rng.u64(..=step), 0));
    match rng.u16(..500) {
        choice @ 0..300 => {
            let id = if choice < 150 { Id::new(step, 0) } else { any_id };
            let (consumer, _) = group.ensure_consumer(&[name], step);
            group.assign(id, Pending { consumer, delivered_ms: step, deliveries: 1 });
            model.insert(id, (name, step));
        }
        300 => {
            let before = model.len();
            model.retain(|_, (owner, _)| *owner != name);
            assert_eq!(group.delete_consumer(&[name]).unwrap_or(0), before - model.len());
        }
        _ => assert_eq!(group.acknowledge(any_id), model.remove(&any_id).is_some()),
    }
}

fn check_pending(group: &Group, model: &PendingModel, start: Id) {
    let found = group.pending_from(start).map(|(id, pending)| {
        (id, (group.consumer(pending.consumer).name()[0], pending.delivered_ms))
    });
    assert!(found.eq(model.range(start..).map(|(id, state)| (*id, *state))));
    assert_eq!(group.pending_count(), model.len());
    assert_eq!(group.last_pending_id(), model.keys().copied().next_back());
    assert!(group.consumers().map(Consumer::name).is_sorted());
    for consumer in group.consumers() {
        let expected = model.iter().filter(|(_, (owner, _))| [*owner] == consumer.name());
        assert!(consumer.pending_from(Id::MIN).eq(expected.map(|(id, _)| *id)));
    }
}
