//! Reads the older packed containers: ziplists, which Redis 7 replaced, and intsets.
//!
//! ```text
//! ziplist   | size: 4 | offset of the last: 4 | count: 2 | item ... | 0xff |
//! item      | size of the item before: 1, or 0xfe and 4 | encoding | bytes |
//! intset    | width: 4 | count: 4 | integer ... |
//! ```

use crate::reader::{Item, Items, Reader};
use crate::{Error, Result, ensure};

pub fn ziplist(blob: &[u8]) -> Result<Items<'_>> {
    Items::framed(blob, 10, item)
}

fn item<'a>(reader: &mut Reader<'a>) -> Result<Item<'a>> {
    if reader.byte()? == 0xfe {
        reader.size_32()?;
    }
    let len = match reader.byte()? {
        first @ ..0x40 => usize::from(first),
        first @ 0x40..0x80 => usize::from(u16::from_be_bytes([first & 0x3f, reader.byte()?])),
        0x80 => u32::from_be_bytes(reader.array()?) as usize,
        0xfe => return reader.integer_item(1),
        0xc0 => return reader.integer_item(2),
        0xf0 => return reader.integer_item(3),
        0xd0 => return reader.integer_item(4),
        0xe0 => return reader.integer_item(8),
        small @ 0xf1..=0xfd => return Ok(Item::from_integer(i64::from(small - 0xf1))),
        _ => return Err(Error::Damaged),
    };
    reader.raw_item(len)
}

pub fn intset(blob: &[u8]) -> Result<Items<'_>> {
    let mut reader = Reader::plain(blob);
    let (width, count) = (reader.size_32()?, reader.size_32()?);
    ensure(width.checked_mul(count) == Some(reader.remaining()))?;
    let integers = reader.take(reader.remaining())?;
    match width {
        2 => Ok(Items::new(integers, |reader| reader.integer_item(2))),
        4 => Ok(Items::new(integers, |reader| reader.integer_item(4))),
        8 => Ok(Items::new(integers, |reader| reader.integer_item(8))),
        _ => Err(Error::Damaged),
    }
}
