//! A large collection that is being read while its shard serves others.
//!
//! The reader shares the collection with its key. The key can be deleted, renamed or overwritten
//! meanwhile. An edit needs a copy, so writers had better wait for the reader.

use std::any::Any;
use std::sync::Arc;
use std::sync::mpsc::{Receiver, channel};

use hotslot_collections::{Collection, Form, Kind, Large};

use crate::background;
use crate::entry::Entry;
use crate::value::{Body, Object, Value};

/// Writers wait no longer than this for readers, who may follow each other without a gap.
const MAX_WAIT_MS: u64 = 2000;

struct Inner {
    large: Box<dyn Large>,
    kind: Kind,
    since_ms: u64,
}

/// A collection as it was at one moment.
#[derive(Clone)]
pub struct Frozen(Option<Arc<Inner>>);

impl Frozen {
    pub(crate) fn new(large: Box<dyn Large>, kind: Kind, since_ms: u64) -> Self {
        Self(Some(Arc::new(Inner { large, kind, since_ms })))
    }

    /// The collection, which must be a `C`.
    pub fn view<C: Collection>(&self) -> C::View<'_> {
        let large: &dyn Any = self.large();
        C::view(Form::Large(large.downcast_ref().expect("a kind has one large form")))
    }

    /// Whether `entry` still holds just this.
    pub fn is_value_of(&self, entry: &Entry<'_>) -> bool {
        matches!(entry.object(), Some(Object::Frozen(it)) if Arc::ptr_eq(it.inner(), self.inner()))
    }

    /// Makes a copy on another thread.
    pub fn copy_aside(&self) -> Receiver<Value<'static>> {
        let ((sender, copy), original) = (channel(), self.clone());
        background::run(move || {
            let body = Body::Object(Object::Large(original.large().duplicate()));
            let _ = sender.send(Value { kind: original.inner().kind, body });
        });
        copy
    }

    pub(crate) fn large(&self) -> &dyn Large {
        self.inner().large.as_ref()
    }

    pub(crate) fn is_being_read(&self) -> bool {
        Arc::strong_count(self.inner()) > 1
    }

    pub(crate) fn is_worth_waiting_for(&self, now_ms: u64) -> bool {
        self.is_being_read() && now_ms.abs_diff(self.inner().since_ms) < MAX_WAIT_MS
    }

    /// The collection itself, or a copy if it is still being read.
    #[cold]
    pub(crate) fn thaw(mut self) -> Box<dyn Large> {
        match Arc::try_unwrap(self.0.take().expect("it is there until it is dropped")) {
            Ok(inner) => inner.large,
            Err(shared) => Self(Some(shared)).large().duplicate(),
        }
    }

    fn inner(&self) -> &Arc<Inner> {
        self.0.as_ref().expect("it is there until it is dropped")
    }
}

impl Drop for Frozen {
    fn drop(&mut self) {
        if let Some(Inner { large, .. }) = self.0.take().and_then(Arc::into_inner) {
            let bytes = large.heap_bytes();
            background::dispose(large, bytes);
        }
    }
}
