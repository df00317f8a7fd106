//! Compiles and runs scripts and libraries.

use std::cell::{Cell, RefCell};
use std::collections::HashSet;
use std::time::Instant;

use hotslot_resp::Reply;

use crate::error::{Error, Result};
use crate::header::{checked_name, without_header};
use crate::library::Loading;
use crate::raw::{Frame, REGISTRY, Slot, State};
use crate::value::{Fixed, Value, until_nul};
use crate::{Failure, Host, Registration, convert, libraries};

/// A script that leaves more garbage than this has it collected at once, not by later scripts.
const MAX_IDLE_GARBAGE_BYTES: usize = 16 << 20;
const OUT_OF_MEMORY: &str = "OOM the script needs more memory than script-max-memory allows";

/// The stack of the main thread holds these between scripts.
const HANDLER: Slot = 1;
const GLOBALS: Slot = 2;
const KEYS_NAME: Slot = 3;
const ARGV_NAME: Slot = 4;

/// Compiled code. It belongs to the [`Vm`] that made it, which keeps it until it is released.
#[derive(Debug)]
pub struct Function(i32);

/// Hands out the registry's entries for functions.
#[derive(Default)]
pub(crate) struct Handles {
    issued: Cell<i32>,
    released: RefCell<Vec<i32>>,
}

impl Function {
    /// Moves the function on top of the stack into the registry.
    pub(crate) fn keep(frame: &mut Frame<'_>) -> Result<Self> {
        let Handles { issued, released } = &frame.shared().handles;
        let fresh = || Fixed::FirstFunction as i32 + issued.replace(issued.get() + 1);
        let entry = released.borrow_mut().pop().unwrap_or_else(fresh);
        frame.set_element(REGISTRY, entry).map(|()| Self(entry))
    }
}

/// A Lua interpreter. It runs one script at a time, and needs [`Vm::STACK_BYTES`] of stack.
pub struct Vm {
    state: State,
}

impl Vm {
    /// Enough stack for the deepest script in a debug build. Others touch a few pages of it.
    pub const STACK_BYTES: usize = 8 << 20;

    /// A VM whose compiled code and running script may take `limit_bytes` together.
    pub fn new(limit_bytes: usize) -> Self {
        let mut state = State::new();
        let frame = &mut state.frame();
        let prepared = libraries::install(frame).and_then(|()| {
            frame.push_fixed(Fixed::ErrorHandler)?;
            frame.push_fixed(Fixed::Globals)?;
            frame.push_bytes("KEYS")?;
            frame.push_bytes("ARGV")
        });
        prepared.expect("the sandbox is built from constants, with no memory limit");
        state.shared().limit_bytes.set(limit_bytes);
        Self { state }
    }

    /// Changes the memory limit.
    #[inline]
    pub fn set_limit_bytes(&mut self, limit_bytes: usize) {
        self.state.shared().limit_bytes.set(limit_bytes);
    }

    /// The memory in use, garbage included.
    #[inline]
    pub fn used_bytes(&self) -> usize {
        self.state.shared().used_bytes()
    }

    /// Compiles the source of an `EVAL`, whose header [`crate::script_flags`] has accepted.
    pub fn compile_script(&mut self, source: &[u8]) -> Result<Function, Failure> {
        self.compile(source, b"@user_script", b"Error compiling script (new function): ")
    }

    fn compile(&mut self, source: &[u8], name: &[u8], preface: &[u8]) -> Result<Function, Failure> {
        let frame = &mut self.state.frame();
        let function =
            frame.compile(without_header(source), name).and_then(|()| Function::keep(frame));
        let function = function.map_err(|error| match (error, frame.peek()) {
            (Error::Thrown, Value::Bytes(message)) => Failure::new(&[preface, message]),
            _ => Failure(OUT_OF_MEMORY.into()),
        });
        clean_up(frame);
        function
    }

    /// Runs a library, whose header [`crate::library_name`] has accepted, for its functions.
    pub fn load_library(&mut self, source: &[u8]) -> Result<Vec<Registration>, Failure> {
        let library = self.compile(source, b"@user_function", b"Error compiling function: ")?;
        self.state.shared().run.registered.replace(Some(Vec::new()));
        let outcome = self.start(&mut Loading { started: Instant::now() }, |frame| {
            set_loading(frame, true)?;
            frame.push_element(REGISTRY, library.0)?;
            frame.call(0, None)
        });
        let failure = outcome.failure.clone();
        drop(outcome);
        self.unlimited(|frame| set_loading(frame, false));
        self.release(library);
        let registered = self.state.shared().run.registered.take().unwrap_or_default();
        let checked = match failure {
            Some(message) => Err(Failure::new(&[b"Error registering functions: ", &message])),
            None => check_names(&registered),
        };
        if let Err(failure) = checked {
            registered.into_iter().for_each(|entry| self.release(entry.function));
            return Err(failure);
        }
        Ok(registered)
    }

    /// Lets the VM free a function.
    pub fn release(&mut self, function: Function) {
        self.unlimited(|frame| {
            frame.push(Value::Nil)?;
            frame.set_element(REGISTRY, function.0)
        });
        self.state.shared().handles.released.borrow_mut().push(function.0);
    }

    fn unlimited(&mut self, step: impl FnOnce(&mut Frame<'_>) -> Result<()>) {
        unlimited(&mut self.state.frame(), step);
    }

    /// Runs a script, which finds `keys` and `args` in `KEYS` and `ARGV`.
    pub fn eval(
        &mut self,
        script: &Function,
        keys: &[&[u8]],
        args: &[&[u8]],
        host: &mut dyn Host,
    ) -> Outcome<'_> {
        self.start(host, |frame| {
            for (name, strings) in [(KEYS_NAME, keys), (ARGV_NAME, args)] {
                frame.push_copy(name)?;
                push_strings(frame, strings)?;
                frame.raw_set(GLOBALS)?;
            }
            frame.push_element(REGISTRY, script.0)?;
            frame.call(0, Some(HANDLER))
        })
    }

    /// Calls a library's function, which gets `keys` and `args` as its two arguments.
    pub fn call(
        &mut self,
        function: &Function,
        keys: &[&[u8]],
        args: &[&[u8]],
        host: &mut dyn Host,
    ) -> Outcome<'_> {
        self.start(host, |frame| {
            frame.push_element(REGISTRY, function.0)?;
            push_strings(frame, keys)?;
            push_strings(frame, args)?;
            frame.call(2, Some(HANDLER))
        })
    }

    #[inline]
    fn start(
        &mut self,
        host: &mut dyn Host,
        run: impl FnOnce(&mut Frame<'_>) -> Result<()>,
    ) -> Outcome<'_> {
        let failure = self.state.with_host(host, |frame| {
            let result = run(frame);
            let killed = frame.shared().run.killed.get();
            (result.is_err() || killed.is_some()).then(|| describe_failure(frame, result.err()))
        });
        Outcome { frame: self.state.frame(), failure }
    }
}

/// What a script has returned, or how it has failed.
pub struct Outcome<'vm> {
    frame: Frame<'vm>,
    failure: Option<Vec<u8>>,
}

impl Outcome<'_> {
    /// Writes the script's reply, unless that is an error.
    pub fn write(mut self, reply: &mut Reply) -> Result<(), Failure> {
        if let Some(message) = self.failure.take() {
            return Err(Failure(message));
        }
        let start = reply.mark();
        convert::write_reply(&mut self.frame, reply).map_err(|error| {
            reply.truncate(start);
            Failure(match error {
                Error::Reply(message) => message.into(),
                Error::Text(message) => message.into(),
                _ => OUT_OF_MEMORY.into(),
            })
        })
    }
}

impl Drop for Outcome<'_> {
    fn drop(&mut self) {
        self.frame.shared().run.reset();
        clean_up(&mut self.frame);
    }
}

/// Removes all traces of a script.
fn clean_up(frame: &mut Frame<'_>) {
    frame.truncate(ARGV_NAME);
    unlimited(frame, |frame| {
        for name in [KEYS_NAME, ARGV_NAME] {
            frame.push_copy(name)?;
            frame.push(Value::Nil)?;
            frame.raw_set(GLOBALS)?;
        }
        libraries::reset_json_settings(frame)
    });
    let (shared, idle_bytes) = (frame.shared(), frame.shared().idle_bytes.get());
    if shared.used_bytes() > idle_bytes + MAX_IDLE_GARBAGE_BYTES || shared.is_crowded(idle_bytes) {
        frame.collect();
        shared.idle_bytes.set(shared.used_bytes());
    }
}

/// Runs a small step of the VM's own, which must succeed even when memory is full.
#[inline]
fn unlimited(frame: &mut Frame<'_>, step: impl FnOnce(&mut Frame<'_>) -> Result<()>) {
    let limit_bytes = frame.shared().limit_bytes.replace(usize::MAX);
    step(frame).expect("only the memory limit could fail the step");
    frame.shared().limit_bytes.set(limit_bytes);
}

fn set_loading(frame: &mut Frame<'_>, loading: bool) -> Result<()> {
    frame.push_fixed(Fixed::SetLoading)?;
    frame.push(Value::Bool(loading))?;
    frame.call(1, None).map(|()| frame.pop())
}

#[inline]
fn push_strings(frame: &mut Frame<'_>, strings: &[&[u8]]) -> Result<()> {
    let table = frame.push_table(strings.len(), 0)?;
    (1..).zip(strings).try_for_each(|(index, string)| {
        frame.push_bytes(string)?;
        frame.set_element(table, index)
    })
}

fn check_names(registered: &[Registration]) -> Result<(), Failure> {
    let mut seen = HashSet::new();
    for entry in registered {
        if !seen.insert(checked_name("Function", &entry.name)?.to_ascii_lowercase()) {
            return Err(Failure::new(&[b"Function already exists in the library"]));
        }
    }
    if seen.is_empty() { Err(Failure::new(&[b"No functions registered"])) } else { Ok(()) }
}

#[cold]
fn describe_failure(frame: &mut Frame<'_>, error: Option<Error>) -> Vec<u8> {
    let run = &frame.shared().run;
    let mut message = match (run.killed.get(), error) {
        (Some(reason), _) => reason.into(),
        (None, Some(Error::Thrown)) => {
            thrown_message(frame).unwrap_or_else(|_| OUT_OF_MEMORY.into())
        }
        (None, _) => OUT_OF_MEMORY.into(),
    };
    if let Some(place) = run.failed_at.take().filter(|_| run.registered.borrow().is_none()) {
        message.extend(b" script: on ");
        message.extend(place.source);
        message.extend(format!(":{}.", place.line).bytes());
    }
    message
}

fn thrown_message(frame: &mut Frame<'_>) -> Result<Vec<u8>> {
    let thrown = frame.top();
    if frame.peek() == Value::Table {
        let message = frame.push_field(thrown, "err")?;
        return Ok(frame.text(message).map_or(b"ERR unknown error".as_slice(), until_nul).to_vec());
    }
    frame.push_fixed(Fixed::Tostring)?;
    frame.push_copy(thrown)?;
    frame.call(1, None)?;
    Ok([b"ERR ", until_nul(frame.text(frame.top()).unwrap_or_default())].concat())
}
