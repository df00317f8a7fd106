//! The libraries of functions that a node has. None is ever dropped for lack of room.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use super::{BASE_WEIGHT, MAX_TOTAL_WEIGHT, Scripting, Source};
use crate::prelude::*;

pub(super) struct Library {
    pub name: String,
    pub source: Arc<Source>,
    pub functions: Vec<Signature>,
}

/// What `FUNCTION LIST` says of a function.
pub(super) struct Signature {
    pub name: Vec<u8>,
    pub description: Option<Vec<u8>>,
    pub flags: hotslot_lua::Flags,
}

impl Library {
    fn weight(&self) -> usize {
        let text_bytes = |function: &Signature| {
            function.name.len() + function.description.as_ref().map_or(0, Vec::len)
        };
        let functions = self.functions.iter().map(|function| BASE_WEIGHT + text_bytes(function));
        self.source.weight() + functions.sum::<usize>()
    }
}

/// What becomes of the libraries that are there, when others are added.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Existing {
    /// They stay, and a new one with the same name is an error.
    Keep,
    /// Those with the name of a new one go.
    Replace,
    Flush,
}

#[derive(Default)]
pub(super) struct Libraries {
    by_name: BTreeMap<String, Arc<Library>>,
    /// By the lowercase name of each function.
    by_function: HashMap<Vec<u8>, Arc<Source>>,
    weight: usize,
}

impl Libraries {
    pub fn insert(&mut self, library: Arc<Library>) -> Outcome {
        check_new(self.by_name.contains_key(&library.name), &library.name)?;
        for Signature { name, .. } in &library.functions {
            if self
                .by_function
                .insert(name.to_ascii_lowercase(), Arc::clone(&library.source))
                .is_some()
            {
                return Err(Error::quoting("ERR Function ", name, " already exists"));
            }
        }
        self.weight += library.weight();
        if self.weight > MAX_TOTAL_WEIGHT {
            return Err(Error::new("ERR the libraries may take 32 MiB at most"));
        }
        self.by_name.insert(library.name.clone(), library);
        Ok(())
    }
}

fn check_new(exists: bool, name: &str) -> Outcome {
    if exists { Err(format!("ERR Library '{name}' already exists").into()) } else { Ok(()) }
}

impl Scripting {
    /// In the order of their names.
    pub(super) fn libraries(&self) -> Vec<Arc<Library>> {
        self.libraries.lock().by_name.values().cloned().collect()
    }

    /// The source of the library that has a function, whose name is given in lower case.
    pub(super) fn library_with(&self, function: &[u8]) -> Option<Arc<Source>> {
        self.libraries.lock().by_function.get(function).cloned()
    }

    pub(super) fn check_library_is_new(&self, name: &str) -> Outcome {
        check_new(self.libraries.lock().by_name.contains_key(name), name)
    }

    /// Adds all of `added`, or none.
    pub(super) fn add_libraries(&self, added: Libraries, existing: Existing) -> Outcome {
        let goes = |name: &str| match existing {
            Existing::Keep => false,
            Existing::Replace => added.by_name.contains_key(name),
            Existing::Flush => true,
        };
        self.rebuild(goes, &added).map(drop)
    }

    /// Returns whether there was such a library.
    pub(super) fn delete_library(&self, name: &[u8]) -> Outcome<bool> {
        self.rebuild(|other| other.as_bytes() == name, &Libraries::default())
    }

    /// Builds the new set beside the old one, so that an error changes nothing. Returns whether
    /// any library went.
    fn rebuild(&self, goes: impl Fn(&str) -> bool, added: &Libraries) -> Outcome<bool> {
        let mut current = self.libraries.lock();
        let (gone, staying): (Vec<_>, Vec<_>) =
            current.by_name.values().partition(|library| goes(&library.name));
        let mut next = Libraries::default();
        for library in staying.into_iter().chain(added.by_name.values()) {
            next.insert(Arc::clone(library))?;
        }
        gone.iter().for_each(|library| self.retire(&library.source));
        let any_went = !gone.is_empty();
        *current = next;
        Ok(any_went)
    }
}
