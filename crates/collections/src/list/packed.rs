//! A small list's bytes.
//!
//! ```text
//! | run of frames | count u16 |
//! ```

use std::ops::Range;

use super::End;
use super::run::{self, Run};

/// The elements that `packed` holds.
#[inline]
pub(super) fn run(packed: &[u8]) -> Run<'_> {
    match packed.split_last_chunk() {
        Some((bytes, &len)) => Run { bytes, len: usize::from(u16::from_le_bytes(len)) },
        None => Run::default(),
    }
}

/// Packs the elements of `runs`.
pub(super) fn from_runs<'a>(runs: impl Iterator<Item = Run<'a>>) -> Vec<u8> {
    let (mut packed, mut len) = (Vec::new(), 0);
    for run in runs {
        packed.extend_from_slice(run.bytes);
        len += run.len;
    }
    let run_bytes = packed.len();
    finish(&mut packed, run_bytes, len);
    packed
}

/// Replaces the elements at `indices` with `element`, or with nothing.
pub(super) fn splice(packed: &mut Vec<u8>, indices: Range<usize>, element: Option<&[u8]>) {
    let run = run(packed);
    let len = run.len - indices.len() + usize::from(element.is_some());
    let (span, old_bytes) = (run.span(indices), run.bytes.len());
    let frame = span.start..span.start + element.map_or(0, run::frame_bytes);
    let new_bytes = old_bytes - span.len() + frame.len();
    packed.resize(old_bytes.max(new_bytes), 0);
    packed.copy_within(span.end..old_bytes, frame.end);
    if let Some(element) = element {
        run::write_frame(&mut packed[frame], element);
    }
    finish(packed, new_bytes, len);
}

/// See [`super::List::remove_matches`].
pub(super) fn remove_matches(
    packed: &mut Vec<u8>,
    unwanted: &[u8],
    from: End,
    limit: usize,
) -> usize {
    let Run { bytes, len } = run(packed);
    let run_bytes = bytes.len();
    let gone = run::remove_matches(&mut packed[..run_bytes], len, unwanted, from, limit);
    finish(packed, run_bytes - gone * run::frame_bytes(unwanted), len - gone);
    gone
}

fn finish(packed: &mut Vec<u8>, run_bytes: usize, len: usize) {
    packed.truncate(run_bytes);
    if len > 0 {
        packed.extend_from_slice(&(len as u16).to_le_bytes());
    }
}
