//! Runs long commands on a stack of their own, from which they can pause.
//!
//! A script cannot return to the event loop halfway, for Lua's frames are on the stack. A fiber
//! sets the whole stack aside instead, at the cost of a few nanoseconds.

use std::cell::RefCell;
use std::io;
use std::mem::ManuallyDrop;

use corosensei::stack::DefaultStack;
use corosensei::{Coroutine, CoroutineResult};
use tokio::task::yield_now;

/// As much as a main thread has, and as Lua may need. Only what is touched is resident.
const STACK_BYTES: usize = 8 * 1024 * 1024;

const MAX_SPARE_STACKS: usize = 2;

#[derive(Default)]
pub(crate) struct Stacks(RefCell<Vec<DefaultStack>>);

impl Stacks {
    /// Runs `work`, and lets the core's other tasks run each time that it calls its argument.
    pub async fn run<R: 'static>(
        &self,
        work: impl FnOnce(&dyn Fn()) -> R + 'static,
    ) -> io::Result<R> {
        let spare = self.0.borrow_mut().pop();
        let stack = spare.map_or_else(|| DefaultStack::new(STACK_BYTES), Ok)?;
        let fiber = Coroutine::with_stack(stack, |yielder, ()| work(&|| yielder.suspend(())));
        // Only a node that is stopping drops a paused fiber. To unwind it would abort the process.
        let mut fiber = ManuallyDrop::new(fiber);
        let result = loop {
            match fiber.resume(()) {
                CoroutineResult::Yield(()) => yield_now().await,
                CoroutineResult::Return(result) => break result,
            }
        };
        let mut spares = self.0.borrow_mut();
        spares.push(ManuallyDrop::into_inner(fiber).into_stack());
        spares.truncate(MAX_SPARE_STACKS);
        Ok(result)
    }
}
