use std::collections::BTreeMap;

use super::*;

type Model = BTreeMap<Vec<u8>, (Vec<u8>, Option<u64>)>;

fn name(number: usize) -> Vec<u8> {
    format!("f{number}").into_bytes()
}

fn numbered(len: usize, value: &[u8]) -> Hash {
    let mut hash = Hash::empty();
    (0..len).for_each(|number| assert!(hash.insert(&name(number), value)));
    hash
}

fn owned(field: Field<'_>) -> (Vec<u8>, Option<u64>) {
    (field.value.to_vec(), field.deadline_ms)
}

/// One random write to both. Returns whether it must count as a change.
fn write(
    hash: &mut Hash,
    model: &mut Model,
    rng: &mut Rng,
    name: Vec<u8>,
    deadline_ms: Option<u64>,
    grow: bool,
) -> bool {
    match rng.u8(..if grow { 10 } else { 4 }) {
        0 => {
            hash.set_deadline(&name, deadline_ms);
            let swap = |entry: &mut (_, _)| std::mem::replace(&mut entry.1, deadline_ms);
            model.get_mut(&name).map(swap).is_some_and(|old_ms| old_ms.or(deadline_ms).is_some())
        }
        1..4 => {
            let removed = hash.remove(&name);
            assert_eq!(removed, model.remove(&name).is_some());
            removed
        }
        _ => {
            let len = if rng.u8(..) == 0 { rng.usize(..3000) } else { rng.usize(..20) };
            let value = vec![rng.u8(..); len];
            let added = hash.upsert(&name, |_| Some((&value, deadline_ms)));
            assert_eq!(added, model.insert(name, (value, deadline_ms)).is_none());
            true
        }
    }
}

fn expire(large: &mut LargeHash, model: &mut Model, now_ms: u64) {
    let before = model.len();
    model.retain(|_, (_, deadline_ms)| deadline_ms.is_none_or(|deadline_ms| deadline_ms >= now_ms));
    let due = before - model.len();
    assert_eq!(large.expire(now_ms, 3), due.min(3));
    assert_eq!(large.expire(now_ms, usize::MAX), due.saturating_sub(3));
    assert_eq!(large.next_deadline_ms(), model.values().filter_map(|entry| entry.1).min());
}

#[test]
fn it_agrees_with_a_map_through_every_form() {
    for (names, deadlines_in_256) in [(20, 0), (20, 10), (120, 0), (120, 100), (2000, 200)] {
        let mut rng = Rng::with_seed(names as u64);
        let (mut hash, mut model) = (Hash::empty(), Model::new());
        for now_ms in 0..16_000 {
            let name = name(rng.usize(..names));
            assert_eq!(hash.read().get(&name).map(owned).as_ref(), model.get(&name));
            let deadline_ms = (rng.u8(..) < deadlines_in_256).then(|| now_ms + rng.u64(..8000));
            let grow = now_ms / 4000 % 2 == 0;
            let changed = write(&mut hash, &mut model, &mut rng, name, deadline_ms, grow);
            assert_eq!((hash.changed(), hash.is_gone()), (changed, model.is_empty()));
            let mut form = hash.close();
            if let (Form::Large(large), 0) = (&mut form, now_ms % 200) {
                expire(large, &mut model, now_ms);
            }
            hash = Hash::open(form);
            assert_eq!(hash.read().len(), model.len());
            if now_ms % 500 == 0 {
                let listed = hash.read().iter().map(|field| (field.name.to_vec(), owned(field)));
                assert!(listed.collect::<Model>() == model);
            }
        }
    }
}

#[test]
fn fields_keep_their_order_across_forms() {
    for len in [10, 64, 65, 512] {
        let mut hash = numbered(len, b"value");
        hash.insert(&name(1), &[0; 64]);
        hash.set_deadline(&name(2), Some(1));
        hash.set_deadline(&name(2), None);
        let hash = Hash::open(hash.close());
        assert!(hash.read().iter().map(|field| field.name).eq((0..len).map(name)));
    }
}

#[test]
fn it_is_packed_again_at_half_the_limit() {
    let is_packed_at = |grown: usize, shrunk: usize| {
        let mut hash = numbered(grown, b"value");
        (shrunk..grown).for_each(|number| assert!(hash.remove(&name(number))));
        matches!(hash.close(), Form::Packed(_))
    };
    assert!(is_packed_at(64, 64) && is_packed_at(65, 32) && is_packed_at(5000, 1));
    assert!(!is_packed_at(65, 65) && !is_packed_at(65, 33));
}

#[test]
fn the_encoding_is_the_one_that_redis_would_choose() {
    for (len, value_len, encoding) in
        [(512, 64, "listpack"), (513, 1, "hashtable"), (1, 65, "hashtable")]
    {
        assert_eq!(numbered(len, &vec![0; value_len]).read().encoding(), encoding);
    }
}

#[test]
fn a_field_lives_through_the_millisecond_of_its_deadline() {
    let mut hash = numbered(1, b"value");
    hash.set_deadline(&name(0), Some(100));
    let Form::Large(mut large) = hash.close() else { panic!("a deadline needs the large form") };
    assert_eq!((large.expire(100, 10), large.expire(101, 10)), (0, 1));
    assert_eq!((large.members(), large.next_deadline_ms()), (0, None));
}
