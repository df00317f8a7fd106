//! Frees large things on a thread apart, so that no client waits for it.

use std::sync::LazyLock;
use std::sync::mpsc::{SyncSender, sync_channel};

/// Anything smaller is freed sooner than it could be sent.
const MIN_BYTES: usize = 1024 * 1024;

/// Past this many waiting things the caller does the work, which slows down what feeds the queue.
const MAX_WAITING: usize = 1024;

static QUEUE: LazyLock<SyncSender<Box<dyn Send>>> = LazyLock::new(|| {
    let (sender, receiver) = sync_channel(MAX_WAITING);
    // Without the thread every send fails, and so drops its garbage on the spot.
    let _ = std::thread::Builder::new()
        .name("disposal".to_owned())
        .spawn(move || receiver.into_iter().for_each(drop));
    sender
});

/// Drops `garbage`, which holds about `bytes`.
pub(crate) fn dispose(garbage: impl Send + 'static, bytes: usize) {
    if bytes >= MIN_BYTES {
        let _ = QUEUE.try_send(Box::new(garbage));
    }
}
