use std::collections::BTreeSet;

use super::*;

fn set_of<T: ToString>(members: impl IntoIterator<Item = T>) -> Set {
    let mut set = Set::empty();
    members.into_iter().for_each(|member| assert!(set.insert(member.to_string().as_bytes())));
    set
}

fn words(len: usize) -> impl Iterator<Item = String> {
    (0..len).rev().map(|number| format!("m{number}"))
}

fn listed(set: &Set) -> Vec<String> {
    set.read().iter().map(|member| String::from_utf8(member.to_vec()).unwrap()).collect()
}

/// One set in each form.
fn every_form() -> [Set; 4] {
    [set_of(0..100), set_of(words(40)), set_of(words(100)), set_of(words(700))]
}

#[test]
fn it_agrees_with_a_set_through_every_form() {
    for (range, words_in_256) in [(20, 0), (20, 5), (150, 255), (1200, 0), (1200, 100)] {
        let mut rng = Rng::with_seed(range as u64);
        let (mut set, mut model) = (Set::empty(), BTreeSet::new());
        for step in 0..12_000 {
            let number = rng.i64(..).rem_euclid(range) - range / 2;
            let prefix = if rng.u8(..) < words_in_256 { "+" } else { "" };
            let member = format!("{prefix}{}", number.pow(5)).into_bytes();
            assert_eq!(set.read().contains(&member), model.contains(&member));
            let (changed, expected) = match rng.u8(..if step / 3000 % 2 == 0 { 8 } else { 2 }) {
                0 => (set.remove(&member), model.remove(&member)),
                1 => {
                    let had_any = !model.is_empty();
                    (set.pop(&mut rng, |member| model.remove(member)) == Some(true), had_any)
                }
                _ => (set.insert(&member), model.insert(member)),
            };
            assert_eq!(
                (changed, set.changed(), set.read().len()),
                (expected, expected, model.len())
            );
            set = Set::open(set.close());
            if step % 500 == 0 {
                assert!(model == set.read().iter().map(|member| member.to_vec()).collect());
            }
        }
    }
}

#[test]
fn integers_are_listed_in_numeric_order_at_every_width() {
    let edges = (0..63).flat_map(|bit| [1 << bit, (1 << bit) - 1, -(1 << bit), -(1 << bit) - 1]);
    let mut set = Set::empty();
    let mut sorted = BTreeSet::new();
    for value in edges.chain([i64::MIN, i64::MAX]) {
        assert_eq!(set.insert(value.to_string().as_bytes()), sorted.insert(value));
        assert_eq!(listed(&set), sorted.iter().map(i64::to_string).collect::<Vec<_>>());
    }
}

#[test]
fn text_that_only_resembles_an_integer_is_kept_as_it_is() {
    for text in ["01", "-0", "+1", " 1", "1 ", "", "-", "9223372036854775808", "1.0"] {
        assert_eq!(listed(&set_of(["1", "0", text])), ["0", "1", text]);
    }
}

#[test]
fn strings_keep_their_order() {
    assert_eq!(listed(&set_of(words(128))), words(128).collect::<Vec<_>>());
}

#[test]
fn the_encoding_is_the_one_that_redis_would_choose() {
    for (set, encoding) in [
        (set_of(0..512), "intset"),
        (set_of(0..513), "hashtable"),
        (set_of(words(128)), "listpack"),
        (set_of(words(129)), "hashtable"),
        (set_of(["x".repeat(65)]), "hashtable"),
    ] {
        assert_eq!(set.read().encoding(), encoding);
    }
}

#[test]
fn a_sample_is_distinct_and_can_hold_any_member() {
    let mut rng = Rng::with_seed(1);
    for set in every_form() {
        let (view, len) = (set.read(), set.read().len());
        for count in [3, len / 2, len, usize::MAX] {
            let mut ever = BTreeSet::new();
            for _ in 0..(30 * len).div_ceil(count) {
                let mut sample = BTreeSet::new();
                view.sample(count, &mut rng, |member| assert!(sample.insert(member.to_vec())));
                assert_eq!(sample.len(), count.min(len));
                ever.extend(sample);
            }
            assert_eq!(ever.len(), len);
        }
    }
}

#[test]
fn draws_repeat_and_reach_every_member() {
    for set in every_form() {
        let (mut drawn, count) = (Vec::new(), 30 * set.read().len());
        set.read().draw(count, &mut Rng::with_seed(1), |member| drawn.push(member.to_vec()));
        assert_eq!(drawn.len(), count);
        assert_eq!(BTreeSet::from_iter(drawn).len(), set.read().len());
    }
}

#[test]
fn a_scan_misses_nothing_when_the_set_is_packed_midway() {
    let mut set = set_of(words(2000));
    let mut seen = BTreeSet::new();
    let cursor = set.read().scan(0, 100, |member| _ = seen.insert(member.to_vec()));
    assert_ne!(cursor, 0);
    words(2000).skip(20).for_each(|word| assert!(set.remove(word.as_bytes())));
    let set = Set::open(set.close());
    assert_eq!(set.read().scan(cursor, 1, |member| _ = seen.insert(member.to_vec())), 0);
    assert!(words(2000).take(20).all(|word| seen.contains(word.as_bytes())));
}
