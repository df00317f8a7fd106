//! The Lua stack, as one function sees it.
//!
//! ```text
//!  1 ..= floor                 floor + 1 ..= top         top + 1 ..= room
//! ┌───────────────────────────┬─────────────────────────┬──────────────────┐
//! │ pinned: cannot be popped  │ working values          │ reserved in Lua  │
//! └───────────────────────────┴─────────────────────────┴──────────────────┘
//! ```
//!
//! Arguments are pinned, so their bytes may be borrowed for the whole call. Any other string is
//! borrowed from the frame, and so cannot be popped while it is in use.

use std::ffi::{CStr, CString, c_char, c_void};
use std::{mem, ptr, slice};

use mlua_sys as ffi;

use super::state::{self, Native, Shared};
use crate::error::{Error, Place, Result};
use crate::value::Value;

/// A position on the stack, counted from 1, or [`REGISTRY`].
pub(crate) type Slot = i32;

/// The table that holds what the VM keeps between scripts. Scripts cannot reach it.
pub(crate) const REGISTRY: Slot = ffi::LUA_REGISTRYINDEX;

/// What an element of a table's array part and of its hash part take.
const ELEMENT_BYTES: usize = 16;
const FIELD_BYTES: usize = 40;

/// One function's view of the stack. Misuse panics; it is never undefined behaviour.
pub(crate) struct Frame<'a> {
    thread: *mut ffi::lua_State,
    shared: &'a Shared,
    in_native: bool,
    args: Slot,
    floor: Slot,
    top: Slot,
    room: Slot,
    /// Counts what may have changed a table, which a traversal must not see.
    writes: u64,
}

impl<'a> Frame<'a> {
    /// # Safety
    /// `thread` belongs to a `State` that outlives `'a`, and no other frame on it is in use.
    #[inline]
    pub(super) unsafe fn outermost(thread: *mut ffi::lua_State) -> Self {
        // SAFETY: as the caller promises.
        let (shared, top) = unsafe { (Shared::of(thread), ffi::lua_gettop(thread)) };
        Self { thread, shared, in_native: false, args: 0, floor: 0, top, room: top, writes: 0 }
    }

    /// # Safety
    /// Lua has called a C function on `thread`, which returns after `'a`.
    #[inline]
    pub(super) unsafe fn of_call(thread: *mut ffi::lua_State) -> Self {
        // SAFETY: as the caller promises.
        let frame = unsafe { Self::outermost(thread) };
        let (args, room) = (frame.top, frame.top.max(ffi::LUA_MINSTACK));
        Self { in_native: true, args, floor: args, room, ..frame }
    }

    #[inline]
    pub(crate) fn shared(&self) -> &'a Shared {
        self.shared
    }

    /// The number of arguments.
    #[inline]
    pub(crate) fn args(&self) -> Slot {
        self.args
    }

    #[inline]
    pub(crate) fn top(&self) -> Slot {
        self.top
    }

    #[inline]
    pub(crate) fn arg(&self, slot: Slot) -> Value<'a> {
        // SAFETY: an argument that is a string stays in its slot for the whole call.
        if slot > self.args { Value::Absent } else { unsafe { self.read(slot) } }
    }

    #[inline]
    pub(crate) fn get(&self, slot: Slot) -> Value<'_> {
        // SAFETY: nothing is popped while the frame is borrowed.
        unsafe { self.read(slot) }
    }

    /// Makes all working values of a native count as further arguments.
    pub(crate) fn pin(&mut self) {
        assert!(self.in_native && self.floor == self.args);
        (self.args, self.floor) = (self.top, self.top);
    }

    /// The value on top.
    #[inline]
    pub(crate) fn peek(&self) -> Value<'_> {
        self.get(self.top)
    }

    /// # Safety
    /// A string in `slot` stays there for `'v`.
    #[inline]
    unsafe fn read<'v>(&self, slot: Slot) -> Value<'v> {
        self.assert_filled(slot);
        // SAFETY: the slot is valid, and each accessor fits the type, so none converts.
        unsafe {
            match ffi::lua_type(self.thread, slot) {
                ffi::LUA_TSTRING => {
                    let mut len = 0;
                    let start = ffi::lua_tolstring(self.thread, slot, &mut len);
                    Value::Bytes(slice::from_raw_parts(start.cast(), len))
                }
                ffi::LUA_TNUMBER => Value::Number(ffi::lua_tonumber(self.thread, slot)),
                ffi::LUA_TNIL => Value::Nil,
                ffi::LUA_TTABLE => Value::Table,
                ffi::LUA_TBOOLEAN => Value::Bool(ffi::lua_toboolean(self.thread, slot) != 0),
                ffi::LUA_TFUNCTION => Value::Function,
                ffi::LUA_TTHREAD => Value::Thread,
                _ => Value::Null,
            }
        }
    }

    /// The number in `slot`, or the one that the string there spells.
    #[inline]
    pub(crate) fn to_number(&self, slot: Slot) -> Option<f64> {
        // SAFETY: the slot is valid, and both functions convert a copy.
        unsafe {
            ((1..=self.top).contains(&slot) && ffi::lua_isnumber(self.thread, slot) != 0)
                .then(|| ffi::lua_tonumber(self.thread, slot))
        }
    }

    /// Turns a number in `slot` into a string, as Lua does where it expects one.
    pub(crate) fn coerce_to_string(&mut self, slot: Slot) {
        // A pinned slot that is no argument holds the key of a traversal.
        assert!(slot <= self.args || slot > self.floor);
        self.assert_filled(slot);
        // SAFETY: the slot is valid, and any value but a number is left alone.
        unsafe { ffi::lua_tolstring(self.thread, slot, ptr::null_mut()) };
    }

    #[inline]
    fn assert_filled(&self, slot: Slot) {
        assert!((1..=self.top).contains(&slot));
    }

    #[inline]
    fn assert_table(&self, slot: Slot) {
        assert!(slot == REGISTRY || matches!(self.get(slot), Value::Table));
    }

    /// Accounts for `count` values that the next operation pops.
    #[inline]
    fn consume(&mut self, count: Slot) {
        assert!(count >= 0 && self.top - count >= self.floor);
        self.top -= count;
    }

    /// Makes sure that `count` more values can be pushed.
    #[inline]
    pub(crate) fn reserve(&mut self, count: Slot) -> Result<()> {
        if count <= self.room - self.top {
            return Ok(());
        }
        let wanted = count.max(8);
        // SAFETY: the allocator does not fail while Rust runs.
        if unsafe { ffi::lua_checkstack(self.thread, wanted) } == 0 {
            return Err(Error::text("stack overflow"));
        }
        self.room = self.top + wanted;
        Ok(())
    }

    /// Runs `push`, which pushes one value and raises no error.
    #[inline]
    fn pushing(&mut self, push: impl FnOnce(*mut ffi::lua_State)) -> Result<()> {
        self.reserve(1)?;
        push(self.thread);
        self.top += 1;
        Ok(())
    }

    /// Pushes a value that is its own description: neither a table, a function nor a thread.
    #[inline(always)]
    pub(crate) fn push(&mut self, value: Value<'_>) -> Result<()> {
        if let Value::Bytes(bytes) = value {
            self.shared.check_room(bytes.len())?;
        }
        // SAFETY: there is room, and Lua copies the bytes.
        self.pushing(|thread| unsafe {
            match value {
                Value::Absent | Value::Nil => ffi::lua_pushnil(thread),
                Value::Bool(value) => ffi::lua_pushboolean(thread, value.into()),
                Value::Number(value) => ffi::lua_pushnumber(thread, value),
                Value::Bytes(bytes) => {
                    ffi::lua_pushlstring_(thread, bytes.as_ptr().cast(), bytes.len())
                }
                Value::Null => ffi::lua_pushlightuserdata(thread, ptr::null_mut()),
                Value::Table | Value::Function | Value::Thread => unreachable!("use push_copy"),
            }
        })
    }

    #[inline]
    pub(crate) fn push_copy(&mut self, slot: Slot) -> Result<()> {
        self.assert_filled(slot);
        // SAFETY: there is room, and the slot is valid.
        self.pushing(|thread| unsafe { ffi::lua_pushvalue(thread, slot) })
    }

    /// Pushes a new table with room for so many elements and fields, and returns its slot.
    #[inline]
    pub(crate) fn push_table(&mut self, elements: usize, fields: usize) -> Result<Slot> {
        // Larger tables grow as they are filled, far below the sizes that Lua refuses.
        let (elements, fields) = (elements.min(1 << 20), fields.min(1 << 20));
        self.shared.check_room(elements * ELEMENT_BYTES + fields * FIELD_BYTES)?;
        // SAFETY: there is room.
        self.pushing(|thread| unsafe {
            ffi::lua_createtable(thread, elements as i32, fields as i32)
        })?;
        Ok(self.top)
    }

    /// Pushes the table of global variables, and returns its slot.
    pub(crate) fn push_globals(&mut self) -> Result<Slot> {
        // SAFETY: there is room.
        self.pushing(|thread| unsafe { ffi::lua_pushvalue(thread, ffi::LUA_GLOBALSINDEX) })?;
        Ok(self.top)
    }

    /// Replaces the value on top with a function that runs `native` and has it as its upvalue.
    pub(crate) fn push_native(&mut self, native: Native) -> Result<()> {
        self.shared.check_room(0)?;
        self.reserve(1)?;
        self.consume(1);
        // SAFETY: there is room for the address, which goes below the upvalue; both are popped.
        self.pushing(|thread| unsafe {
            ffi::lua_pushlightuserdata(thread, native as *mut c_void);
            ffi::lua_insert(thread, -2);
            ffi::lua_pushcclosure(thread, state::trampoline, 2);
        })
    }

    /// Pushes the upvalue of the running native, and returns its slot.
    pub(crate) fn push_upvalue(&mut self) -> Result<Slot> {
        assert!(self.in_native);
        // SAFETY: there is room, and a C function is running.
        self.pushing(|thread| unsafe { ffi::lua_pushvalue(thread, ffi::lua_upvalueindex(2)) })?;
        Ok(self.top)
    }

    /// Pops values until `top` are left.
    #[inline]
    pub(crate) fn truncate(&mut self, top: Slot) {
        self.consume(self.top - top);
        // SAFETY: the stack shrinks.
        unsafe { ffi::lua_settop(self.thread, top) }
    }

    #[inline]
    pub(crate) fn pop(&mut self) {
        self.truncate(self.top - 1);
    }

    /// Pops the top value into `slot`, which is a working value or a table among the arguments.
    pub(crate) fn replace(&mut self, slot: Slot) {
        self.consume(1);
        self.assert_filled(slot);
        assert!(slot > self.floor || (self.floor == self.args && self.arg(slot) == Value::Table));
        // SAFETY: the slot is valid, and holds no borrowed string and no part of a traversal.
        unsafe { ffi::lua_replace(self.thread, slot) }
    }

    /// Replaces the key on top with its value in `table`.
    #[inline]
    pub(crate) fn raw_get(&mut self, table: Slot) {
        self.assert_table(table);
        assert!(self.top > self.floor);
        // SAFETY: the operands were checked.
        unsafe { ffi::lua_rawget_(self.thread, table) }
    }

    /// Pushes `table[index]`, and returns its slot.
    #[inline]
    pub(crate) fn push_element(&mut self, table: Slot, index: i32) -> Result<Slot> {
        self.assert_table(table);
        // SAFETY: there is room, and the operand was checked.
        self.pushing(|thread| unsafe { ffi::lua_rawgeti_(thread, table, index) })?;
        Ok(self.top)
    }

    /// Pops a value and the key below it, and stores them in `table`.
    #[inline]
    pub(crate) fn raw_set(&mut self, table: Slot) -> Result<()> {
        match self.get(self.top - 1) {
            Value::Nil => return Err(Error::Unplaced("table index is nil")),
            Value::Number(key) if key.is_nan() => {
                return Err(Error::Unplaced("table index is NaN"));
            }
            _ => self.prepare_write(table, 2)?,
        }
        // SAFETY: the operands were checked.
        unsafe { ffi::lua_rawset(self.thread, table) };
        Ok(())
    }

    /// Pops a value into `table[index]`.
    #[inline]
    pub(crate) fn set_element(&mut self, table: Slot, index: i32) -> Result<()> {
        self.prepare_write(table, 1)?;
        // SAFETY: the operands were checked.
        unsafe { ffi::lua_rawseti_(self.thread, table, index) };
        Ok(())
    }

    /// The memory limit also keeps a table below the size at which Lua refuses to grow it.
    #[inline]
    fn prepare_write(&mut self, table: Slot, operands: Slot) -> Result<()> {
        self.shared.check_room(0)?;
        self.consume(operands);
        self.assert_table(table);
        self.writes += 1;
        Ok(())
    }

    /// Calls `visit` with the slots of each key and value in `table`, until it returns false.
    /// Returns whether it saw them all. `visit` must not write to any table.
    pub(crate) fn for_each(
        &mut self,
        table: Slot,
        mut visit: impl FnMut(&mut Self, Slot, Slot) -> Result<bool>,
    ) -> Result<bool> {
        self.assert_table(table);
        self.reserve(2)?;
        self.push(Value::Nil)?;
        let (key, floor, writes) = (self.top, self.floor, self.writes);
        // SAFETY: there is room. The key is nil or the last one found, since it was pinned and the
        // table has not changed.
        while unsafe { ffi::lua_next(self.thread, table) } != 0 {
            (self.floor, self.top) = (key, key + 1);
            let outcome = visit(self, key, key + 1);
            self.floor = floor;
            assert_eq!(self.writes, writes);
            if !matches!(outcome, Ok(true)) {
                self.truncate(key - 1);
                return outcome;
            }
            self.truncate(key);
        }
        self.top = key - 1;
        Ok(true)
    }

    #[inline]
    pub(crate) fn has_metatable(&mut self, slot: Slot) -> Result<bool> {
        self.assert_filled(slot);
        self.reserve(1)?;
        // SAFETY: there is room for the metatable, which is popped again.
        unsafe {
            let found = ffi::lua_getmetatable(self.thread, slot) != 0;
            if found {
                ffi::lua_settop(self.thread, self.top);
            }
            Ok(found)
        }
    }

    /// Replaces a function and the `args` values above it with its result, or with the error
    /// that it threw. The function in the slot `handler` sees an error before the stack unwinds.
    #[inline]
    pub(crate) fn call(&mut self, args: Slot, handler: Option<Slot>) -> Result<()> {
        self.consume(args + 1);
        handler.inspect(|&slot| self.assert_filled(slot));
        self.writes += 1;
        // SAFETY: the operands were checked, and the call is protected.
        self.protected(|thread| unsafe { ffi::lua_pcall(thread, args, 1, handler.unwrap_or(0)) })
    }

    /// Compiles `source` and pushes the function, or the message of a syntax error.
    pub(crate) fn compile(&mut self, source: &[u8], name: &[u8]) -> Result<()> {
        // Bytecode is not verified and could corrupt memory. Behind a space it is just bad text.
        if source.first() == ffi::LUA_SIGNATURE.first() {
            return self.compile(&[b" ", source].concat(), name);
        }
        let name = CString::new(crate::value::until_nul(name)).unwrap_or_default();
        self.reserve(1)?;
        // SAFETY: there is room, and the parser is protected.
        self.protected(|thread| unsafe {
            ffi::luaL_loadbuffer(thread, source.as_ptr().cast(), source.len(), name.as_ptr())
        })
    }

    /// Runs Lua's own code, which leaves one value and returns a status.
    #[inline]
    fn protected(&mut self, run: impl FnOnce(*mut ffi::lua_State) -> i32) -> Result<()> {
        self.shared.in_lua.set(true);
        let status = run(self.thread);
        self.shared.in_lua.set(false);
        self.top += 1;
        match status {
            ffi::LUA_OK => Ok(()),
            ffi::LUA_ERRMEM => Err(Error::Memory),
            _ => Err(Error::Thrown),
        }
    }

    /// Frees all garbage.
    pub(crate) fn collect(&mut self) {
        self.writes += 1;
        // SAFETY: the allocator does not fail while Rust runs.
        unsafe { state::collect(self.thread) }
    }

    /// Describes the running function (level 0) or one of its callers.
    pub(crate) fn place(&self, level: i32) -> Option<Place> {
        // SAFETY: zeroes are a valid `lua_Debug`. Lua fills it with null or with terminated strings
        // that belong to a running function, and these options push nothing.
        unsafe {
            let text = |start: *const c_char| {
                if start.is_null() { Vec::new() } else { CStr::from_ptr(start).to_bytes().to_vec() }
            };
            let mut info: ffi::lua_Debug = mem::zeroed();
            if ffi::lua_getstack(self.thread, level, &mut info) == 0 {
                return None;
            }
            ffi::lua_getinfo(self.thread, c"nSl".as_ptr(), &mut info);
            Some(Place {
                name: text(info.name),
                is_method: text(info.namewhat) == b"method",
                is_native: text(info.what) == b"C",
                source: text(info.source),
                short_source: text(info.short_src.as_ptr()),
                line: info.currentline,
            })
        }
    }
}
