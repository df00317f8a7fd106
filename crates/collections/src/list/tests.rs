use std::collections::VecDeque;

use fastrand::Rng;

use super::{End, List};
use crate::{Collection, Form};

type Model = VecDeque<Vec<u8>>;

/// Few distinct elements, so that removals match, with lengths around each limit.
fn element(rng: &mut Rng, long_percent: u8) -> Vec<u8> {
    let lengths = if rng.u8(..100) < long_percent { [254, 255, 2000, 5000] } else { [0, 1, 9, 60] };
    vec![rng.u8(254..); lengths[rng.usize(..4)]]
}

fn remove_matches(model: &mut Model, unwanted: &[u8], from: End, limit: usize) -> usize {
    let mut matches: Vec<_> = (0..model.len()).filter(|&at| model[at] == unwanted).collect();
    let doomed: Vec<_> = matches.drain(from.indices(limit, matches.len())).collect();
    doomed.iter().rev().for_each(|&at| _ = model.remove(at));
    doomed.len()
}

fn write(list: &mut List, model: &mut Model, rng: &mut Rng, element: Vec<u8>, growing: bool) {
    let end = if rng.bool() { End::Front } else { End::Back };
    let index = rng.usize(..=model.len());
    let count = if !growing && rng.u8(..) < 4 { rng.usize(..200) } else { rng.usize(..3) };
    match rng.u8(if growing { 0..12 } else { 7..13 }) {
        0..=5 => {
            list.push(end, &element);
            model.insert(end.indices(0, model.len()).start, element);
        }
        6..=8 => {
            list.insert(index, &element);
            model.insert(index, element);
        }
        9 => assert_eq!(
            list.set(index, &element),
            model.get_mut(index).map(|e| *e = element).is_some()
        ),
        10 => assert_eq!(
            list.remove_matches(&element, end, count),
            remove_matches(model, &element, end, count)
        ),
        _ => {
            list.discard(end, count);
            model.drain(end.indices(count, model.len()));
        }
    }
}

fn check_reads(list: &List, model: &Model, rng: &mut Rng) {
    let view = list.read();
    assert_eq!(view.len(), model.len());
    assert_eq!(view.peek(End::Front), model.front().map(Vec::as_slice));
    assert_eq!(view.peek(End::Back), model.back().map(Vec::as_slice));
    let start = rng.usize(..=model.len());
    assert_eq!(view.get(start), model.get(start).map(Vec::as_slice));
    let end = start + rng.usize(..40);
    let (mut got, mut expected) =
        (view.range(start..end), model.range(start..end.min(model.len())));
    while expected.len() > 0 {
        if rng.bool() {
            assert_eq!(got.next(), expected.next().map(Vec::as_slice));
        } else {
            assert_eq!(got.next_back(), expected.next_back().map(Vec::as_slice));
        }
    }
    assert_eq!(got.next(), None);
}

#[test]
fn behaves_like_a_deque() {
    for seed in 0..24 {
        let mut rng = Rng::with_seed(seed);
        let (mut list, mut model) = (List::empty(), Model::new());
        let (long_percent, steps) = ([0, 3, 50][seed as usize % 3], 30 + 80 * seed);
        for growing in [true, false, true, false] {
            for _ in 0..steps {
                let element = element(&mut rng, long_percent);
                write(&mut list, &mut model, &mut rng, element, growing);
                list = List::open(list.close());
                check_reads(&list, &model, &mut rng);
            }
            assert!(list.read().iter().eq(&model), "seed {seed}");
            assert!(list.read().iter().rev().eq(model.iter().rev()), "seed {seed}");
        }
    }
}

fn list_of(len: usize) -> List {
    let mut list = List::empty();
    (0..len).for_each(|_| list.push(End::Back, b"12345678"));
    List::open(list.close())
}

#[test]
fn packs_again_only_well_below_the_limit() {
    for (grown, kept, packed) in [(100, 100, true), (110, 100, false), (2000, 50, true)] {
        let mut list = list_of(grown);
        list.discard(End::Front, grown - kept);
        assert_eq!(matches!(list.close(), Form::Packed(_)), packed, "{grown} to {kept}");
    }
}

#[test]
fn encoding_changes_where_it_does_in_redis() {
    assert_eq!(list_of(800).read().encoding(), "listpack");
    assert_eq!(list_of(830).read().encoding(), "quicklist");
}

#[test]
fn writes_without_effect_are_no_change() {
    for len in [3, 300] {
        let mut list = list_of(len);
        list.discard(End::Back, 0);
        list.set(len, b"x");
        list.remove_matches(b"x", End::Front, 1);
        assert!(!list.changed());
    }
}

#[test]
fn neighbours_never_move_a_huge_element() {
    let (mut list, huge) = (list_of(10), vec![7; 100_000]);
    list.insert(5, &huge);
    let address = |list: &List| list.read().iter().find(|e| e.len() > 8).map(<[u8]>::as_ptr);
    let before = address(&list);
    list.insert(6, b"after");
    list.insert(5, b"before");
    list.set(5, b"x");
    list.remove_matches(b"12345678", End::Back, usize::MAX);
    list.discard(End::Front, 1);
    list.push(End::Front, b"front");
    assert_eq!(address(&list), before);
}
