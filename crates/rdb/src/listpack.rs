//! Reads and writes listpacks, Redis's packed container.
//!
//! ```text
//! listpack  | size: 4 | count: 2 | item ... | 0xff |
//! item      | encoding | bytes | size of those two, to be read backwards |
//!
//! 0iiiiiii              integer     10llllll              string
//! 110iiiii iiiiiiii     integer     1110llll llllllll     string
//! 0xf1 to 0xf4          integer of 2, 3, 4 or 8 bytes
//! 0xf0                  string, after a length of 4 bytes
//! ```

use crate::reader::{Item, Items, Reader};
use crate::{Error, Result};

const HEADER_BYTES: usize = 6;
const STRING_6: u8 = 0x80;
const INTEGER_13: u8 = 0xc0;
const STRING_12: u8 = 0xe0;
const STRING_32: u8 = 0xf0;
const INTEGER_16: u8 = 0xf1;
const INTEGER_64: u8 = 0xf4;
const INTEGER_WIDTHS: [usize; 4] = [2, 3, 4, 8];

/// How many bytes hold an item's size, at seven bits each.
fn back_len(size: usize) -> usize {
    hotslot_collections::varint::size(size as u64)
}

pub fn listpack(blob: &[u8]) -> Result<Items<'_>> {
    Items::framed(blob, HEADER_BYTES, item)
}

fn item<'a>(reader: &mut Reader<'a>) -> Result<Item<'a>> {
    let before = reader.remaining();
    let item = match reader.byte()? {
        first @ ..STRING_6 => Item::from_integer(first.into()),
        first @ STRING_6..INTEGER_13 => reader.raw_item((first - STRING_6).into())?,
        first @ INTEGER_13..STRING_12 => {
            Item::from_integer((i16::from_be_bytes([first, reader.byte()?]) << 3 >> 3).into())
        }
        first @ STRING_12..STRING_32 => {
            let len = u16::from_be_bytes([first - STRING_12, reader.byte()?]);
            reader.raw_item(len.into())?
        }
        STRING_32 => {
            let len = reader.size_32()?;
            reader.raw_item(len)?
        }
        first @ INTEGER_16..=INTEGER_64 => {
            reader.integer_item(INTEGER_WIDTHS[usize::from(first - INTEGER_16)])?
        }
        _ => return Err(Error::Damaged),
    };
    // Older servers put a zero before a size that fills its bytes, such as 16,383.
    if let [0, ..] = reader.take(back_len(before - reader.remaining()))? {
        reader.byte()?;
    }
    Ok(item)
}

/// The items of a listpack that is being written.
#[derive(Default)]
pub struct Builder {
    bytes: Vec<u8>,
    count: usize,
}

impl Builder {
    pub fn size(&self) -> usize {
        self.bytes.len()
    }

    pub fn integer(&mut self, value: i64) {
        let bytes = value.to_le_bytes();
        match value {
            0..128 => self.push(&bytes[..1], &[]),
            -4096..4096 => self.push(&[INTEGER_13 | bytes[1] & 0x1f, bytes[0]], &[]),
            _ => {
                let fits = |&width: &usize| matches!(value >> (8 * width - 1), 0 | -1);
                let choice = INTEGER_WIDTHS.iter().take_while(|width| !fits(width)).count();
                self.push(&[INTEGER_16 + choice as u8], &bytes[..INTEGER_WIDTHS[choice]]);
            }
        }
    }

    pub fn string(&mut self, string: &[u8]) {
        let [a, b, c, d] = (string.len() as u32).to_le_bytes();
        match string.len() {
            ..64 => self.push(&[STRING_6 | a], string),
            64..4096 => self.push(&[STRING_12 | b, a], string),
            _ => self.push(&[STRING_32, a, b, c, d], string),
        }
    }

    fn push(&mut self, encoding: &[u8], bytes: &[u8]) {
        self.bytes.extend_from_slice(encoding);
        self.bytes.extend_from_slice(bytes);
        let size = encoding.len() + bytes.len();
        let last = back_len(size) - 1;
        self.bytes.push((size >> (7 * last)) as u8);
        self.bytes.extend((0..last).rev().map(|group| (size >> (7 * group)) as u8 | 0x80));
        self.count += 1;
    }

    /// Appends, as an RDB string, the listpack of these items and then those of `rest`.
    pub fn finish(&self, rest: &Self, out: &mut Vec<u8>) {
        let size = HEADER_BYTES + self.size() + rest.size() + 1;
        crate::save::number(out, size as u64);
        out.extend((size as u32).to_le_bytes());
        out.extend(u16::try_from(self.count + rest.count).unwrap_or(u16::MAX).to_le_bytes());
        out.extend_from_slice(&self.bytes);
        out.extend_from_slice(&rest.bytes);
        out.push(0xff);
    }
}
