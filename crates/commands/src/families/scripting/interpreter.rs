//! A core's Lua VMs, each with the code that it has compiled.

use std::borrow::Borrow;
use std::cell::Cell;
use std::hash::Hash;
use std::sync::Arc;
use std::sync::atomic::Ordering;

use foldhash::HashMap;
use hotslot_lua::{Function, Vm};
use hotslot_resp::Protocol;

use super::cache::Digest;
use super::libraries::{Library, Signature};
use super::{Scripting, Source};
use crate::prelude::*;

/// Retired code is looked for once sources of this weight have been retired.
const TIDY_WEIGHT: usize = 64 * 1024;

/// A core's idle interpreter. A script that starts while another is paused gets one of its own.
#[derive(Default)]
pub(crate) struct Interpreters(Cell<Option<Box<Interpreter>>>);

pub(super) struct Interpreter {
    pub vm: Vm,
    /// Takes the replies of the commands that a script calls.
    pub replies: Reply,
    pub scripts: HashMap<Digest, Compiled>,
    /// By lowercase name.
    pub functions: HashMap<Vec<u8>, Compiled>,
    tidied_at_weight: usize,
}

pub(super) struct Compiled {
    pub function: Function,
    /// `None` for a script without a header.
    pub flags: Option<hotslot_lua::Flags>,
    source: Arc<Source>,
}

/// Lends `work` an interpreter of this core.
#[inline]
pub(super) fn with_interpreter<T>(
    cx: &mut Context<'_>,
    work: impl FnOnce(&mut Context<'_>, &mut Interpreter) -> Outcome<T>,
) -> Outcome<T> {
    let (idle, limit_bytes) = (&cx.core.interpreters.0, cx.settings.script_max_memory_bytes);
    let mut interpreter = idle.take().unwrap_or_else(|| Interpreter::new(limit_bytes));
    interpreter.vm.set_limit_bytes(limit_bytes);
    interpreter.replies.set_limit(limit_bytes);
    interpreter.tidy(&cx.server.scripting);
    let outcome = work(cx, &mut interpreter);
    // One that is nearly full of code, or of a library's own data, would fail script after script.
    if interpreter.vm.used_bytes() < limit_bytes / 4 * 3 {
        idle.set(Some(interpreter));
    }
    outcome
}

/// The code under `key`, unless its source has been retired.
#[inline]
pub(super) fn current<'c, K, Q>(code: &'c HashMap<K, Compiled>, key: &Q) -> Option<&'c Compiled>
where
    K: Borrow<Q> + Hash + Eq,
    Q: Hash + Eq + ?Sized,
{
    let compiled = code.get(key).filter(|compiled| !compiled.source.is_retired())?;
    if !compiled.source.is_used.load(Ordering::Relaxed) {
        compiled.source.is_used.store(true, Ordering::Relaxed);
    }
    Some(compiled)
}

impl Interpreter {
    fn new(limit_bytes: usize) -> Box<Self> {
        Box::new(Self {
            vm: Vm::new(limit_bytes),
            replies: Reply::new(Protocol::Resp2, limit_bytes),
            scripts: HashMap::default(),
            functions: HashMap::default(),
            tidied_at_weight: 0,
        })
    }

    #[inline]
    fn tidy(&mut self, scripting: &Scripting) {
        let retired_weight = scripting.retired_weight.load(Ordering::Acquire);
        if retired_weight.wrapping_sub(self.tidied_at_weight) >= TIDY_WEIGHT {
            self.tidied_at_weight = retired_weight;
            let scripts = self.scripts.extract_if(|_, code| code.source.is_retired());
            let functions = self.functions.extract_if(|_, code| code.source.is_retired());
            let retired = scripts.map(|(_, code)| code).chain(functions.map(|(_, code)| code));
            retired.for_each(|code| self.vm.release(code.function));
        }
    }

    /// Compiles a script. `register` gives the node's copy of it, and is called only if it is sound.
    pub fn add_script(
        &mut self,
        digest: Digest,
        text: &[u8],
        register: impl FnOnce() -> Arc<Source>,
    ) -> Outcome {
        let flags = hotslot_lua::script_flags(text)?;
        let compiled =
            Compiled { function: self.vm.compile_script(text)?, flags, source: register() };
        if let Some(stale) = self.scripts.insert(digest, compiled) {
            self.vm.release(stale.function);
        }
        Ok(())
    }

    /// Loads a library of the node's, so that its functions can be called.
    pub fn add_library(&mut self, source: &Arc<Source>) -> Outcome {
        for entry in self.vm.load_library(&source.text)? {
            let compiled = Compiled {
                function: entry.function,
                flags: Some(entry.flags),
                source: Arc::clone(source),
            };
            if let Some(stale) = self.functions.insert(entry.name.to_ascii_lowercase(), compiled) {
                self.vm.release(stale.function);
            }
        }
        Ok(())
    }

    /// Loads a library that the node does not have yet, only to learn what is in it.
    pub fn inspect_library(&mut self, text: &[u8]) -> Outcome<Library> {
        let (name, source) = (hotslot_lua::library_name(text)?, Arc::new(Source::new(text)?));
        let functions = self.vm.load_library(text)?.into_iter().map(|entry| {
            self.vm.release(entry.function);
            Signature { name: entry.name, description: entry.description, flags: entry.flags }
        });
        Ok(Library { name, source, functions: functions.collect() })
    }
}
