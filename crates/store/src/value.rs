//! Values on their way into and out of the store.

use std::borrow::Cow;
use std::sync::Arc;

use hotslot_collections::{Collection, Form, Kind, Large};

use crate::frozen::Frozen;

/// A longer string is kept beside its entry, where replies can share it.
pub(crate) const MAX_INLINE_BYTES: usize = 16 * 1024;

const _: () = assert!(hotslot_collections::PACKED_MAX_BYTES <= MAX_INLINE_BYTES);

/// The expired members of a smaller collection are all removed within about a millisecond.
const MIN_SLOW_BYTES: usize = 512 * 1024;

/// A large string, which the store, requests and replies hold together.
pub type Shared = Arc<Vec<u8>>;

/// Why the store did not do what was asked. Nothing has changed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Refusal {
    /// The key holds another type.
    WrongType,
    /// The value would be larger than the whole memory budget.
    OutOfMemory,
}

/// A stored string.
#[derive(Clone, Copy, Debug)]
pub enum Text<'a> {
    /// One inside its entry.
    Inline(&'a [u8]),
    /// A large one.
    Shared(&'a Shared),
}

impl<'a> Text<'a> {
    /// The string's bytes.
    #[inline]
    pub fn bytes(self) -> &'a [u8] {
        match self {
            Self::Inline(bytes) => bytes,
            Self::Shared(bytes) => bytes,
        }
    }
}

/// A value that is kept beside its entry.
pub(crate) enum Object {
    Text(Shared),
    Large(Box<dyn Large>),
    Frozen(Frozen),
}

impl Object {
    pub fn heap_bytes(&self) -> usize {
        const SHARED_HEADER_BYTES: usize = 2 * size_of::<usize>() + size_of::<Vec<u8>>();
        size_of::<Self>()
            + match self {
                Self::Text(text) => SHARED_HEADER_BYTES + text.capacity(),
                Self::Large(large) => large.heap_bytes(),
                Self::Frozen(frozen) => frozen.large().heap_bytes(),
            }
    }

    /// When its first member expires.
    #[inline]
    pub fn next_deadline_ms(&self) -> Option<u64> {
        self.large()?.next_deadline_ms()
    }

    /// Whether a command may find it being read, or with many expired members. It takes `bytes`.
    #[inline]
    pub fn may_be_slow(&self, bytes: usize) -> bool {
        matches!(self, Self::Frozen(_))
            || bytes >= MIN_SLOW_BYTES && self.next_deadline_ms().is_some()
    }

    #[inline]
    pub fn large(&self) -> Option<&dyn Large> {
        match self {
            Self::Text(_) => None,
            Self::Large(large) => Some(large.as_ref()),
            Self::Frozen(frozen) => Some(frozen.large()),
        }
    }

    /// The collection that it is known to be, for writing.
    #[inline]
    pub fn into_large(self) -> Box<dyn Large> {
        match self {
            Self::Text(_) => unreachable!("a string is no collection"),
            Self::Large(large) => large,
            Self::Frozen(frozen) => frozen.thaw(),
        }
    }

    pub fn duplicate(&self) -> Self {
        match self {
            Self::Text(text) => Self::Text(Arc::clone(text)),
            Self::Large(large) => Self::Large(large.duplicate()),
            Self::Frozen(frozen) => Self::Large(frozen.large().duplicate()),
        }
    }
}

pub(crate) enum Body<'a> {
    Inline(Cow<'a, [u8]>),
    Object(Object),
}

/// A value of any type, ready to be stored.
pub struct Value<'a> {
    pub(crate) kind: Kind,
    pub(crate) body: Body<'a>,
}

impl<'a> Value<'a> {
    /// A string.
    #[inline]
    pub fn string(bytes: impl Into<Cow<'a, [u8]>>) -> Self {
        match bytes.into() {
            bytes if bytes.len() > MAX_INLINE_BYTES => Self::shared(Arc::new(bytes.into_owned())),
            bytes => Self { kind: Kind::String, body: Body::Inline(bytes) },
        }
    }

    /// A large string, which is stored without a copy.
    pub fn shared(bytes: Shared) -> Self {
        Self { kind: Kind::String, body: Body::Object(Object::Text(bytes)) }
    }

    /// A collection.
    #[inline]
    pub fn collection<C: Collection>(collection: C) -> Self {
        let body = match collection.close() {
            Form::Packed(bytes) => Body::Inline(Cow::Owned(bytes)),
            Form::Large(large) => Body::Object(Object::Large(large)),
        };
        Self { kind: C::KIND, body }
    }

    /// The collection that this value is known to be.
    #[inline]
    pub(crate) fn into_collection<C: Collection>(self) -> C {
        C::open(match self.body {
            Body::Inline(bytes) => Form::Packed(bytes.into_owned()),
            Body::Object(object) => {
                let large: Box<dyn std::any::Any> = object.into_large();
                Form::Large(large.downcast().expect("a kind has one large form"))
            }
        })
    }
}
