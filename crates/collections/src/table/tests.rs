use std::collections::{BTreeMap, HashSet};

use super::*;

type Model = BTreeMap<Vec<u8>, (Vec<u8>, Option<u64>)>;

fn name(number: usize) -> Vec<u8> {
    number.to_string().into_bytes()
}

fn numbered(numbers: impl IntoIterator<Item = usize>) -> Table {
    let mut table = Table::default();
    numbers.into_iter().for_each(|number| assert!(table.insert(&name(number), b"")));
    table
}

fn owned(record: Record<'_>) -> (Vec<u8>, Option<u64>) {
    (record.payload.to_vec(), record.stamp)
}

fn check(table: &Table, model: &Model) {
    let listed: Model = table.iter().map(|record| (record.member.into(), owned(record))).collect();
    assert!(listed == *model);
    assert_eq!((table.len(), table.iter().count()), (model.len(), model.len()));
}

/// One random operation on both, which is a write with a chance of `writes` in 10.
fn step(table: &mut Table, model: &mut Model, rng: &mut Rng, writes: u8, payload_max: usize) {
    let member = name(rng.usize(..3000));
    assert_eq!(table.get(&member).map(owned).as_ref(), model.get(&member));
    let stamp = rng.bool().then(|| rng.u64(..));
    if rng.u8(..10) < writes {
        let payload = vec![rng.u8(..); rng.usize(..=payload_max)];
        let added = table.upsert(&member, |_| Some((&payload, stamp)));
        assert_eq!(added, model.insert(member, (payload, stamp)).is_none());
        return;
    }
    match rng.u8(..3) {
        0 => assert_eq!(table.remove(&member, owned), model.remove(&member)),
        1 => {
            let old = model.get_mut(&member).map(|entry| std::mem::replace(&mut entry.1, stamp));
            assert_eq!(table.restamp(&member, stamp), old);
        }
        _ => match table.pop(rng, |record| (record.member.to_vec(), owned(record))) {
            Some((member, entry)) => assert_eq!(model.remove(&member), Some(entry)),
            None => assert!(model.is_empty()),
        },
    }
}

#[test]
fn it_agrees_with_a_map_while_it_grows_and_shrinks() {
    for payload_max in [0, 20, 1000, 3000] {
        let mut rng = Rng::with_seed(payload_max as u64);
        let (mut table, mut model) = (Table::default(), Model::new());
        for writes in [9, 5, 0, 8, 0] {
            (0..6000).for_each(|_| step(&mut table, &mut model, &mut rng, writes, payload_max));
            check(&table, &model);
            check(&table.clone(), &model);
        }
        assert!(table.is_empty() && table.heap_bytes() < 512, "{}", table.heap_bytes());
    }
}

#[test]
fn a_small_table_keeps_its_order() {
    let mut rng = Rng::with_seed(1);
    let mut table = Table::default();
    let mut order = Vec::new();
    for _ in 0..5000 {
        let member = format!("{:064}", rng.usize(..ORDERED_MAX_MEMBERS)).into_bytes();
        if rng.u8(..8) == 0 {
            table.remove(&member, |_| ());
            order.retain(|other| *other != member);
        } else if table.insert(&member, &vec![0; rng.usize(60..=64)]) {
            order.push(member);
        }
    }
    assert!(table.iter().map(|record| record.member).eq(&order));
}

#[test]
fn a_scan_of_a_still_table_honours_the_count_and_repeats_nothing() {
    let table = numbered(0..5000);
    let (mut cursor, mut seen) = (0, HashSet::new());
    loop {
        let before = seen.len();
        cursor = table.scan(cursor, 10, |record| assert!(seen.insert(record.member)));
        if cursor == 0 {
            break;
        }
        assert!((10..20).contains(&(seen.len() - before)));
    }
    assert_eq!(seen.len(), 5000);
}

#[test]
fn a_scan_misses_nothing_while_chunks_split_and_merge() {
    const STAYING: usize = 200;
    for seed in 0..4 {
        let mut rng = Rng::with_seed(seed);
        let mut table = numbered(0..STAYING);
        let (mut cursor, mut seen) = (0, HashSet::new());
        loop {
            let len = STAYING + if rng.bool() { rng.usize(..100) } else { rng.usize(..3000) };
            (table.len()..len).for_each(|number| _ = table.insert(&name(number), b""));
            (len..table.len()).for_each(|number| _ = table.remove(&name(number), |_| ()));
            cursor = table.scan(cursor, len / 8, |record| _ = seen.insert(record.member.to_vec()));
            if cursor == 0 {
                break;
            }
        }
        assert!((0..STAYING).all(|number| seen.contains(&name(number))));
    }
}

#[test]
fn any_cursor_leads_to_the_end() {
    let table = numbered(0..2000);
    let mut rng = Rng::with_seed(1);
    for cursor in (0..50).map(|_| rng.u64(..)).chain([u64::MAX]) {
        let next = |&cursor: &u64| Some(table.scan(cursor, 500, |_| ())).filter(|&next| next != 0);
        assert!(std::iter::successors(Some(cursor), next).take(20).count() < 20);
    }
}

#[test]
fn random_members_are_fair_among_uneven_chunks() {
    // Another table's first members share their top bits, so they make a lopsided table.
    let source = numbered(0..5000);
    let mut table = numbered(5000..5100);
    source.iter().take(900).for_each(|record| assert!(table.add(record)));
    let mut rng = Rng::with_seed(1);
    let mut draws = BTreeMap::new();
    for _ in 0..100 * table.len() {
        *draws.entry(table.random(&mut rng).unwrap().member).or_insert(0) += 1;
    }
    assert_eq!(draws.len(), table.len());
    assert!(draws.values().all(|count| (40..180).contains(count)));
}

#[test]
fn a_big_record_stays_where_it_is() {
    let mut table = Table::default();
    table.insert(b"big", &vec![7; 1 << 20]);
    let address = table.get(b"big").unwrap().payload.as_ptr();
    (0..3000).for_each(|number| _ = table.insert(&name(number), b"x"));
    (0..3000).for_each(|number| _ = table.remove(&name(number), |_| ()));
    table.restamp(b"big", Some(1));
    assert_eq!(table.get(b"big").unwrap().payload.as_ptr(), address);
}
