//! Slow work with memory, done on a thread apart so that no client waits for it.

use std::sync::LazyLock;
use std::sync::mpsc::{SyncSender, TrySendError, sync_channel};

/// Anything smaller is freed sooner than it could be sent.
const MIN_DISPOSED_BYTES: usize = 1024 * 1024;

/// Past this many waiting jobs the caller does the work, which slows down what feeds the queue.
const MAX_WAITING: usize = 1024;

type Job = Box<dyn FnOnce() + Send>;

static QUEUE: LazyLock<SyncSender<Job>> = LazyLock::new(|| {
    let (sender, jobs) = sync_channel::<Job>(MAX_WAITING);
    // Without the thread every send fails, and so runs its job on the spot.
    let _ = std::thread::Builder::new()
        .name("memory".to_owned())
        .spawn(move || jobs.into_iter().for_each(|job| job()));
    sender
});

pub(crate) fn run(job: impl FnOnce() + Send + 'static) {
    if let Err(TrySendError::Full(job) | TrySendError::Disconnected(job)) =
        QUEUE.try_send(Box::new(job))
    {
        job();
    }
}

/// Drops `garbage`, which holds about `bytes`.
pub(crate) fn dispose(garbage: impl Send + 'static, bytes: usize) {
    if bytes >= MIN_DISPOSED_BYTES {
        run(move || drop(garbage));
    }
}
