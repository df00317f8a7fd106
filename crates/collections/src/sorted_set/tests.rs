use std::collections::{HashMap, HashSet};

use fastrand::Rng;

use super::{Cut, Scored, SortedSet, SortedSetView, compare};
use crate::{Collection, Form};

#[derive(Default)]
struct Model {
    order: Vec<(Vec<u8>, f64)>,
    scores: HashMap<Vec<u8>, f64>,
}

impl Model {
    fn iter(&self) -> impl DoubleEndedIterator<Item = Scored<'_>> + Clone {
        self.order.iter().map(|(name, score)| (&name[..], *score))
    }

    fn rank_for(&self, member: Scored<'_>) -> usize {
        self.order.partition_point(|(name, score)| compare(&(name, *score), &member).is_lt())
    }

    fn remove(&mut self, name: &[u8]) -> Option<f64> {
        let score = self.scores.remove(name)?;
        self.order.remove(self.rank_for((name, score)));
        Some(score)
    }

    fn insert(&mut self, name: &[u8], score: f64) -> Option<f64> {
        let old = self.remove(name);
        self.order.insert(self.rank_for((name, score)), (name.to_vec(), score));
        self.scores.insert(name.to_vec(), score);
        old
    }
}

/// The members that a run draws from.
#[derive(Clone, Copy, Debug)]
struct Shape {
    names: usize,
    /// Long names make for many leaves, and so for a deep tree.
    padding: usize,
    scores: i32,
}

impl Shape {
    fn name(self, rng: &mut Rng) -> Vec<u8> {
        let number = rng.usize(..self.names);
        let padding =
            if number % 97 == 96 { 250 * self.padding } else { number % 3 * self.padding };
        [number.to_string().into_bytes(), vec![b'.'; padding]].concat()
    }

    fn score(self, rng: &mut Rng) -> f64 {
        f64::from(rng.i32(0..self.scores) - self.scores / 2)
    }
}

fn write(set: &mut SortedSet, model: &mut Model, rng: &mut Rng, shape: Shape, growing: bool) {
    let (name, len) = (shape.name(rng), model.order.len());
    match rng.u8(if growing { 0..10 } else { 6..12 }) {
        0..=6 => {
            let score = shape.score(rng);
            assert_eq!(set.insert(&name, score), model.insert(&name, score));
        }
        7 => {
            let step = if shape.scores == 1 { 0.0 } else { rng.f64() - 0.5 };
            let old = set.update(&name, |old| Some(old? + step));
            assert_eq!(old, old.and_then(|old| model.insert(&name, old + step)));
        }
        8..=10 => assert_eq!(set.remove(&name), model.remove(&name).is_some()),
        _ => {
            let start = rng.usize(..=len);
            let end = start + if rng.u8(..) < 3 { rng.usize(..=len) } else { rng.usize(..8) };
            set.remove_range(start..end);
            model
                .order
                .drain(start..end.min(len))
                .for_each(|(name, _)| _ = model.scores.remove(&name));
        }
    }
}

fn check_reads(view: SortedSetView<'_>, model: &Model, rng: &mut Rng, shape: Shape) {
    assert_eq!(view.len(), model.order.len());
    let name = shape.name(rng);
    let score = model.scores.get(&name).copied();
    assert_eq!(view.score(&name), score);
    assert_eq!(view.rank(&name), score.map(|score| (model.rank_for((&name, score)), score)));

    let (order, score) = (&model.order, shape.score(rng));
    let tied = order.partition_point(|m| m.1 < score)..order.partition_point(|m| m.1 <= score);
    assert_eq!(view.ranks_between(Cut::BeforeScore(score), Cut::AfterScore(score)), tied);
    let above = order[tied.end..].iter().map(|(name, score)| (&name[..], *score));
    assert!(view.iter_from(Cut::AfterScore(score)).take(3).eq(above.take(3)));
    if shape.scores == 1 {
        let below = order.partition_point(|m| m.0 < name);
        assert_eq!(view.ranks_between(Cut::Start, Cut::BeforeName(&name)), 0..below);
        let through = order.partition_point(|m| m.0 <= name);
        assert_eq!(view.ranks_between(Cut::AfterName(&name), Cut::End), through..order.len());
    }

    let start = rng.usize(..=order.len());
    let expected = || order[start..].iter().take(5).map(|(name, score)| (&name[..], *score));
    assert_eq!(view.get(start), expected().next());
    assert!(view.range(start..start + 5).eq(expected()));
    assert!(view.range(start..start + 5).rev().eq(expected().rev()));
}

#[test]
fn behaves_like_a_sorted_vector() {
    let sizes = [(20, 1), (300, 1), (3000, 1), (30, 300), (2000, 300)];
    for (seed, (names, padding)) in (0..).zip(sizes) {
        for scores in [1, 7, 100_000] {
            let (mut rng, shape) = (Rng::with_seed(seed), Shape { names, padding, scores });
            let (mut set, mut model) = (SortedSet::empty(), Model::default());
            for growing in [true, false, true, false] {
                for _ in 0..names + 200 {
                    write(&mut set, &mut model, &mut rng, shape, growing);
                    set = SortedSet::open(set.close());
                    check_reads(set.read(), &model, &mut rng, shape);
                }
                assert!(set.read().iter().eq(model.iter()), "{shape:?}");
                assert!(set.read().iter().rev().eq(model.iter().rev()), "{shape:?}");
            }
        }
    }
}

fn name(number: usize) -> Vec<u8> {
    format!("{number:08}").into_bytes()
}

fn set_of(len: usize) -> SortedSet {
    let names: Vec<_> = (0..len).map(name).collect();
    let set =
        SortedSet::from_sorted(names.iter().zip(0..).map(|(name, n)| (&name[..], f64::from(n))));
    SortedSet::open(set.close())
}

#[test]
fn a_built_set_finds_every_member_until_it_is_drained() {
    for len in [0, 161, 162, 1025, 5000] {
        let mut set = set_of(len);
        for number in 0..len {
            assert_eq!(set.read().rank(&name(number)), Some((0, number as f64)));
            set.remove_range(0..1);
        }
        assert!(set.is_gone());
    }
}

/// Scans to the end, with `between` changing the set after each step.
fn scan(mut set: SortedSet, mut between: impl FnMut(&mut SortedSet)) -> (Vec<Vec<u8>>, usize) {
    let (mut seen, mut cursor) = (Vec::new(), 0);
    for steps in 1.. {
        cursor = set.read().scan(cursor, 20, |(name, _)| seen.push(name.to_vec()));
        if cursor == 0 {
            return (seen, steps);
        }
        between(&mut set);
        set = SortedSet::open(set.close());
    }
    unreachable!()
}

#[test]
fn a_scan_of_a_still_set_visits_each_member_once() {
    for (len, steps) in [(100, 1..=1), (600, 25..=35), (20_000, 990..=1000)] {
        let (mut seen, taken) = scan(set_of(len), |_| {});
        seen.sort();
        assert!(seen.into_iter().eq((0..len).map(name)));
        assert!(steps.contains(&taken), "{len} members took {taken} steps");
    }
}

#[test]
fn a_scan_survives_growth_shrinkage_and_new_scores() {
    for (from, to, lasting) in
        [(300, 4000, 300), (4000, 700, 700), (4000, 300, 300), (4000, 50, 50)]
    {
        let (mut rng, mut len) = (Rng::with_seed(1), from);
        let (seen, _) = scan(set_of(from), |set| {
            let next = to.clamp(len - len.min(100), len + 200);
            (len..next).for_each(|number| _ = set.insert(&name(number), rng.f64()));
            (next..len).for_each(|number| _ = set.remove(&name(number)));
            set.insert(&name(rng.usize(..lasting)), rng.f64());
            len = next;
        });
        let seen: HashSet<_> = seen.into_iter().collect();
        assert!((0..lasting).all(|number| seen.contains(&name(number))), "{from} to {to}");
    }
}

#[test]
fn packs_again_only_well_below_the_limit() {
    for (grown, kept, packed) in [(161, 161, true), (170, 150, false), (170, 110, true)] {
        let mut set = set_of(grown);
        set.remove_range(kept..grown);
        assert_eq!(matches!(set.close(), Form::Packed(_)), packed, "{grown} to {kept}");
    }
}

#[test]
fn encoding_changes_where_it_does_in_redis() {
    assert_eq!(set_of(128).read().encoding(), "listpack");
    assert_eq!(set_of(129).read().encoding(), "skiplist");
    let long = SortedSet::from_sorted([(&[0; 65][..], 1.0)].into_iter());
    assert_eq!(long.read().encoding(), "skiplist");
}

#[test]
fn writes_without_effect_are_no_change() {
    for len in [3, 300] {
        let mut set = set_of(len);
        set.insert(&name(1), 1.0);
        set.update(b"absent", |_| None);
        set.remove(b"absent");
        set.remove_range(len..len + 5);
        assert!(!set.changed());
    }
}
