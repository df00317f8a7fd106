//! Decompresses LZF, in which Redis stores most strings of over 20 bytes.
//!
//! ```text
//! 000lllll ...                   l + 1 bytes as they are
//! lllddddd dddddddd              l + 2 bytes from d + 1 back in the output
//! 111ddddd llllllll dddddddd     l + 9 bytes from there
//! ```

use crate::reader::Reader;
use crate::{Error, Result, ensure};

/// Three bytes stand for 264 at most.
const MAX_RATIO: usize = 88;

pub fn decompress(compressed: &[u8], len: usize) -> Result<Vec<u8>> {
    ensure(len <= compressed.len().saturating_mul(MAX_RATIO))?;
    let mut input = Reader::plain(compressed);
    let mut out = Vec::with_capacity(len);
    while out.len() < len {
        let control = input.byte()?;
        let low = control & 0x1f;
        let match_len = match control >> 5 {
            0 => {
                out.extend_from_slice(input.take(usize::from(low) + 1)?);
                continue;
            }
            7 => usize::from(input.byte()?) + 9,
            short => usize::from(short) + 2,
        };
        let distance = usize::from(u16::from_be_bytes([low, input.byte()?])) + 1;
        let start = out.len().checked_sub(distance).ok_or(Error::Damaged)?;
        // A match may overlap its own output, and then repeats.
        let end = out.len() + match_len;
        while out.len() < end {
            out.extend_from_within(start..out.len().min(start + end - out.len()));
        }
    }
    ensure(out.len() == len && input.remaining() == 0)?;
    Ok(out)
}
