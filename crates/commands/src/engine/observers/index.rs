//! A map from names, shared by all cores, that tells most absent names without taking a lock.

use std::collections::HashMap;
use std::hash::BuildHasher;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use foldhash::fast::RandomState;
use parking_lot::RwLock;

/// A name is present while its value is not vacant.
pub(crate) trait Vacancy: Default {
    fn is_vacant(&self) -> bool;
}

impl<T> Vacancy for Vec<T> {
    fn is_vacant(&self) -> bool {
        self.is_empty()
    }
}

#[derive(Default)]
struct Stripe<V> {
    len: AtomicUsize,
    map: RwLock<HashMap<Box<[u8]>, V, RandomState>>,
}

pub(crate) struct Index<V> {
    len: AtomicUsize,
    name_bytes: AtomicUsize,
    hasher: RandomState,
    stripes: Box<[Stripe<V>]>,
}

impl<V: Vacancy> Default for Index<V> {
    /// With one name present, one absent name in 256 takes a lock.
    fn default() -> Self {
        Self::with_stripes(256)
    }
}

impl<V: Vacancy> Index<V> {
    /// `count` is a power of two.
    pub fn with_stripes(count: usize) -> Self {
        let (len, name_bytes, hasher) = Default::default();
        Self { len, name_bytes, hasher, stripes: (0..count).map(|_| Stripe::default()).collect() }
    }

    #[inline]
    pub fn len(&self) -> usize {
        self.len.load(Relaxed)
    }

    pub fn name_bytes(&self) -> usize {
        self.name_bytes.load(Relaxed)
    }

    #[inline]
    pub fn read<R>(&self, name: &[u8], see: impl FnOnce(&V) -> R) -> Option<R> {
        self.occupied_stripe(name)?.map.read().get(name).map(see)
    }

    /// Changes the value of a name that is present.
    #[inline]
    pub fn update<R>(&self, name: &[u8], change: impl FnOnce(&mut V) -> R) -> Option<R> {
        let stripe = self.occupied_stripe(name)?;
        let mut map = stripe.map.write();
        let value = map.get_mut(name)?;
        let result = change(value);
        if value.is_vacant() {
            map.remove(name);
            stripe.len.store(map.len(), Relaxed);
            self.len.fetch_sub(1, Relaxed);
            self.name_bytes.fetch_sub(name.len(), Relaxed);
            if map.capacity() > 8 * map.len().max(1) {
                map.shrink_to_fit();
            }
        }
        Some(result)
    }

    /// Adds to the value of a name, which need not be present.
    pub fn add<R>(&self, name: &[u8], add: impl FnOnce(&mut V) -> R) -> R {
        let stripe = self.stripe(name);
        let mut map = stripe.map.write();
        if let Some(value) = map.get_mut(name) {
            return add(value);
        }
        stripe.len.store(map.len() + 1, Relaxed);
        self.len.fetch_add(1, Relaxed);
        self.name_bytes.fetch_add(name.len(), Relaxed);
        add(map.entry(name.into()).or_default())
    }

    pub fn each(&self, mut see: impl FnMut(&[u8], &V)) {
        for stripe in self.occupied_stripes(0) {
            stripe.map.read().iter().for_each(|(name, value)| see(name, value));
        }
    }

    /// Some name that is present.
    pub fn any_name(&self) -> Option<Box<[u8]>> {
        let mut stripes = self.occupied_stripes(fastrand::usize(..self.stripes.len()));
        stripes.find_map(|stripe| stripe.map.read().keys().next().cloned())
    }

    pub fn clear(&self) {
        for stripe in self.occupied_stripes(0) {
            let mut map = stripe.map.write();
            stripe.len.store(0, Relaxed);
            self.len.fetch_sub(map.len(), Relaxed);
            self.name_bytes.fetch_sub(map.keys().map(|name| name.len()).sum(), Relaxed);
            *map = HashMap::default();
        }
    }

    #[inline]
    fn stripe(&self, name: &[u8]) -> &Stripe<V> {
        &self.stripes[(self.hasher.hash_one(name) >> 32) as usize & (self.stripes.len() - 1)]
    }

    #[inline]
    fn occupied_stripe(&self, name: &[u8]) -> Option<&Stripe<V>> {
        (self.len() > 0).then(|| self.stripe(name)).filter(|stripe| stripe.len.load(Relaxed) > 0)
    }

    fn occupied_stripes(&self, first: usize) -> impl Iterator<Item = &Stripe<V>> {
        let (before, after) = self.stripes.split_at(first);
        after.iter().chain(before).filter(|stripe| stripe.len.load(Relaxed) > 0)
    }
}
