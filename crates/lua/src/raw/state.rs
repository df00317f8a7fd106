//! A Lua state and the functions through which it enters Rust: allocator, hook and trampoline.

use std::alloc::{self, Layout};
use std::cell::Cell;
use std::ffi::{c_int, c_void};
use std::ptr::{self, NonNull};
use std::rc::Rc;

use mlua_sys as ffi;

use super::Frame;
use crate::Host;
use crate::error::{Error, Result};
use crate::run::Run;
use crate::vm::Handles;

/// Lua instructions between two calls of [`Host::tick`]: a few microseconds.
const INSTRUCTIONS_PER_TICK: c_int = 1000;
/// Steps of a library's loop between two calls of [`Host::tick`].
const STEPS_PER_TICK: usize = 4096;
/// A block of this size brings the hook forward. A thousand instructions on such blocks could take
/// seconds, and fill the limit with garbage, since Lua's collector paces itself by their number.
const LARGE_BLOCK_BYTES: usize = 64 * 1024;

/// Lua's objects hold nothing wider than a double or a pointer.
const ALIGNMENT: usize = 8;

/// A function that scripts call. It finds its arguments in the frame and pushes its results.
pub(crate) type Native = fn(&mut Frame<'_>) -> Result<Return>;

/// How a [`Native`] ends.
#[derive(Clone, Copy)]
pub(crate) enum Return {
    /// The top values of the stack are the results.
    Values(i32),
    /// The function of Lua's own library that is this native's upvalue takes over the arguments.
    Stock,
    /// As `Stock`, and then another native gets the results as its arguments.
    StockThen(Native),
}

/// What all threads of one state, and its allocator, share.
#[derive(Default)]
pub(crate) struct Shared {
    pub(crate) run: Run,
    pub(crate) handles: Handles,
    pub(crate) limit_bytes: Cell<usize>,
    used_bytes: Cell<usize>,
    /// What was in use after the last full collection.
    live_bytes: Cell<usize>,
    /// What was in use after the last full collection between scripts.
    pub(crate) idle_bytes: Cell<usize>,
    /// Whether Lua's own code runs, under a `lua_pcall`, so that an allocation may fail.
    pub(super) in_lua: Cell<bool>,
    steps: Cell<usize>,
    main: Cell<*mut ffi::lua_State>,
    host: Cell<Option<NonNull<dyn Host>>>,
}

impl Shared {
    pub(crate) fn used_bytes(&self) -> usize {
        self.used_bytes.get()
    }

    /// Whether half of the room above `base_bytes` has gone. Lua 5.1 does not collect when an
    /// allocation fails, so it must be made to before garbage fills the limit.
    pub(crate) fn is_crowded(&self, base_bytes: usize) -> bool {
        self.used_bytes() > base_bytes.midpoint(self.limit_bytes.get().max(base_bytes))
    }

    /// Fails unless `bytes` more would stay within the memory limit.
    #[inline]
    pub(crate) fn check_room(&self, bytes: usize) -> Result<()> {
        let fits = self.used_bytes().saturating_add(bytes) <= self.limit_bytes.get();
        if fits { Ok(()) } else { Err(Error::Memory) }
    }

    /// Counts a buffer outside Lua's heap against the limit while `run` calls back into a script.
    pub(crate) fn holding<T>(&self, bytes: usize, run: impl FnOnce() -> T) -> T {
        self.used_bytes.set(self.used_bytes() + bytes);
        let result = run();
        self.used_bytes.set(self.used_bytes() - bytes);
        result
    }

    /// Lends the host of the running script, if there is one.
    #[inline]
    pub(crate) fn with_host<T>(&self, visit: impl FnOnce(&mut dyn Host) -> T) -> Option<T> {
        let mut host = self.host.take()?;
        // SAFETY: `State::with_host` holds the host's exclusive borrow for as long as the pointer
        // is set, and taking the pointer out of its cell keeps this reference the only one.
        let result = visit(unsafe { host.as_mut() });
        self.host.set(Some(host));
        Some(result)
    }

    /// Accounts for work that the hook cannot see. Fails if the script is to stop.
    #[inline]
    pub(crate) fn step(&self, steps: usize) -> Result<()> {
        self.steps.set(self.steps.get().saturating_add(steps));
        if self.steps.get() < STEPS_PER_TICK { Ok(()) } else { self.tick() }
    }

    /// Gives the host its turn. Fails if the script is to stop.
    pub(crate) fn tick(&self) -> Result<()> {
        self.steps.set(0);
        if self.run.killed.get().is_none() {
            self.run.killed.set(self.with_host(|host| host.tick().err()).flatten());
        }
        self.run.check_alive()
    }

    /// The shared part of the state that `thread` belongs to.
    ///
    /// # Safety
    /// `thread` is a thread of a [`State`] that outlives `'a`.
    #[inline]
    pub(super) unsafe fn of<'a>(thread: *mut ffi::lua_State) -> &'a Self {
        let mut shared = ptr::null_mut();
        // SAFETY: `State::new` made the allocator's argument a pointer to its `Shared`.
        unsafe {
            ffi::lua_getallocf(thread, &mut shared);
            &*shared.cast()
        }
    }
}

/// A Lua state with the base, string, table and math libraries, as Lua ships them.
pub(crate) struct State {
    main: *mut ffi::lua_State,
    /// Not a `Box`, whose moves would invalidate the allocator's pointer.
    shared: Rc<Shared>,
}

impl State {
    pub(crate) fn new() -> Self {
        let shared = Rc::new(Shared::default());
        shared.limit_bytes.set(usize::MAX);
        let libraries =
            [ffi::luaopen_base, ffi::luaopen_string, ffi::luaopen_table, ffi::luaopen_math];
        // SAFETY: `shared` outlives the state, and the allocator does not fail outside Lua's code.
        let main = unsafe {
            let main = ffi::lua_newstate(allocate, Rc::as_ptr(&shared).cast_mut().cast());
            shared.main.set(main);
            for open in libraries {
                assert_eq!(ffi::lua_cpcall(main, open, ptr::null_mut()), ffi::LUA_OK);
            }
            main
        };
        Self { main, shared }
    }

    pub(crate) fn shared(&self) -> &Shared {
        &self.shared
    }

    /// The stack of the main thread. What is left on it stays for the next frame.
    #[inline]
    pub(crate) fn frame(&mut self) -> Frame<'_> {
        // SAFETY: the exclusive borrow means that no function runs and no other frame exists.
        unsafe { Frame::outermost(self.main) }
    }

    /// Runs `body` with `host` as the one that natives and the hook reach.
    #[inline]
    pub(crate) fn with_host<T>(
        &mut self,
        host: &mut dyn Host,
        body: impl FnOnce(&mut Frame<'_>) -> T,
    ) -> T {
        struct Lent<'a>(&'a Shared);
        impl Drop for Lent<'_> {
            fn drop(&mut self) {
                self.0.host.set(None);
            }
        }
        let lent = Lent(&self.shared);
        // SAFETY: only the lifetime is erased, and `lent` removes the pointer before it ends. The
        // exclusive borrow of `self` means that no function runs and no other frame exists.
        let mut frame = unsafe {
            lent.0.host.set(Some(std::mem::transmute::<&mut dyn Host, NonNull<dyn Host>>(host)));
            set_hook(self.main, INSTRUCTIONS_PER_TICK);
            Frame::outermost(self.main)
        };
        body(&mut frame)
    }
}

impl Drop for State {
    fn drop(&mut self) {
        self.shared.in_lua.set(false);
        // SAFETY: the state is open, and no frame outlives it.
        unsafe { ffi::lua_close(self.main) }
    }
}

unsafe extern "C" fn allocate(
    shared: *mut c_void,
    block: *mut c_void,
    old_bytes: usize,
    new_bytes: usize,
) -> *mut c_void {
    // SAFETY: `State::new` passed a pointer to its `Shared`.
    let shared = unsafe { &*shared.cast::<Shared>() };
    let refused = new_bytes > old_bytes
        && shared.in_lua.get()
        && shared.check_room(new_bytes - old_bytes).is_err();
    let (false, Ok(new)) = (refused, Layout::from_size_align(new_bytes, ALIGNMENT)) else {
        return ptr::null_mut();
    };
    shared.used_bytes.set(shared.used_bytes() - old_bytes + new_bytes);
    if new_bytes >= LARGE_BLOCK_BYTES {
        // SAFETY: a state asks for no large block until it has been made, nor while it closes.
        unsafe { set_hook(shared.main.get(), 1) };
    }
    // SAFETY: Lua passes the size that it last asked for with `block`, or 0 with no block.
    let block = unsafe {
        let old = Layout::from_size_align_unchecked(old_bytes, ALIGNMENT);
        match (old_bytes, new_bytes) {
            (0, 0) => return ptr::null_mut(),
            (0, _) => alloc::alloc(new),
            (_, 0) => {
                alloc::dealloc(block.cast(), old);
                return ptr::null_mut();
            }
            _ => alloc::realloc(block.cast(), old, new_bytes),
        }
    };
    if block.is_null() {
        alloc::handle_alloc_error(new);
    }
    block.cast()
}

/// Has the hook run after every so many instructions. Lua allows this at any moment.
///
/// # Safety
/// `thread` is a thread of a [`State`].
#[inline]
unsafe fn set_hook(thread: *mut ffi::lua_State, instructions: c_int) {
    // SAFETY: as the caller promises.
    unsafe { ffi::lua_sethook(thread, Some(hook), ffi::LUA_MASKCOUNT, instructions) };
}

/// Ticks, and stops the script if the host says so.
unsafe extern "C-unwind" fn hook(thread: *mut ffi::lua_State, _: *mut ffi::lua_Debug) {
    // SAFETY: Lua calls the hook on a running thread, and this frame owns nothing when it raises.
    unsafe {
        let shared = Shared::of(thread);
        shared.in_lua.set(false);
        set_hook(thread, INSTRUCTIONS_PER_TICK);
        let proceed = shared.tick().is_ok();
        if shared.is_crowded(shared.live_bytes.get()) {
            collect(thread);
        }
        if !proceed {
            raise_memory_error(thread);
        }
        shared.in_lua.set(true);
    }
}

/// Runs a full collection.
///
/// # Safety
/// `thread` is a thread of a [`State`] whose allocator is not refusing memory.
pub(super) unsafe fn collect(thread: *mut ffi::lua_State) {
    // SAFETY: with no finalizers and no failing allocation, a collection raises no error.
    let shared = unsafe {
        ffi::lua_gc(thread, ffi::LUA_GCCOLLECT, 0);
        Shared::of(thread)
    };
    shared.live_bytes.set(shared.used_bytes());
}

/// Raises the one kind of error for which Lua calls no message handler. A kill takes this form
/// because the handler of an `xpcall` would run with the hook off, and could loop for ever. From
/// then on the hook raises it before every instruction, so catching it gains a script nothing.
///
/// # Safety
/// `thread` is running, and no Rust frame above the nearest `lua_pcall` owns anything.
unsafe fn raise_memory_error(thread: *mut ffi::lua_State) -> ! {
    // SAFETY: as the caller promises. No allocator grants a block of half the address space.
    unsafe {
        let shared = Shared::of(thread);
        if shared.run.killed.get().is_some() {
            shared.run.note_place(&Frame::outermost(thread), 0);
            set_hook(thread, 1);
        }
        shared.in_lua.set(true);
        ffi::lua_newuserdata(thread, usize::MAX / 2);
    }
    unreachable!("Lua raises an error when an allocation fails")
}

/// The C function behind every [`Native`], whose address is its first upvalue.
pub(super) unsafe extern "C-unwind" fn trampoline(thread: *mut ffi::lua_State) -> c_int {
    // SAFETY: `Frame::push_native` stored the address. The values in this frame are `Copy`, so an
    // error may pass through it. A stock function runs in our place with our arguments; those that
    // we wrap use no upvalue.
    unsafe {
        let address = ffi::lua_touserdata(thread, ffi::lua_upvalueindex(1));
        let mut native = std::mem::transmute::<*mut c_void, Native>(address);
        loop {
            let next = match enter(thread, native) {
                Ok(Return::Values(count)) => return count,
                Ok(Return::Stock) => None,
                Ok(Return::StockThen(next)) => Some(next),
                Err(Raise::Top) => ffi::lua_error(thread),
                Err(Raise::Memory) => raise_memory_error(thread),
            };
            let stock = ffi::lua_tocfunction(thread, ffi::lua_upvalueindex(2));
            let count = stock.expect("the native wraps a stock function")(thread);
            let Some(next) = next else { return count };
            native = next;
        }
    }
}

#[derive(Clone, Copy)]
enum Raise {
    Top,
    Memory,
}

/// Runs a native to its end, so that all it owned is dropped before an error is raised.
///
/// # Safety
/// Lua has just called the trampoline on `thread`.
#[inline]
unsafe fn enter(thread: *mut ffi::lua_State, native: Native) -> Result<Return, Raise> {
    // SAFETY: as the caller promises.
    let mut frame = unsafe { Frame::of_call(thread) };
    frame.shared().in_lua.set(false);
    let result = match native(&mut frame) {
        Ok(Return::Values(count)) => {
            assert!((0..=frame.top()).contains(&count));
            Ok(Return::Values(count))
        }
        Ok(stock) => {
            frame.truncate(frame.args());
            Ok(stock)
        }
        Err(error) => Err(error.push(&mut frame).map_or(Raise::Memory, |()| Raise::Top)),
    };
    frame.shared().in_lua.set(true);
    result
}
