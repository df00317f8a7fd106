//! Takes numbers and strings off the front of untrusted bytes.

use std::borrow::Cow;

use crate::format::{UNSET, prefix};
use crate::{Error, Result, lzf};

/// A string, which the format may hold as an integer.
pub enum Item<'a> {
    Bytes(Cow<'a, [u8]>),
    Integer { value: i64, digits: [u8; 20], len: usize },
}

impl<'a> Item<'a> {
    pub fn from_integer(value: i64) -> Self {
        let (mut buffer, mut digits) = (itoa::Buffer::new(), [0; 20]);
        let text = buffer.format(value);
        digits[..text.len()].copy_from_slice(text.as_bytes());
        Self::Integer { value, digits, len: text.len() }
    }

    /// Its value, where the format calls for an integer.
    pub fn integer(&self) -> Result<i64> {
        match self {
            Self::Integer { value, .. } => Ok(*value),
            Self::Bytes(_) => Err(Error::Damaged),
        }
    }

    pub fn into_bytes(self) -> Cow<'a, [u8]> {
        match self {
            Self::Bytes(bytes) => bytes,
            Self::Integer { .. } => Cow::Owned(self.to_vec()),
        }
    }
}

impl std::ops::Deref for Item<'_> {
    type Target = [u8];

    #[inline]
    fn deref(&self) -> &[u8] {
        match self {
            Self::Bytes(bytes) => bytes,
            Self::Integer { digits, len, .. } => &digits[..*len],
        }
    }
}

pub struct Reader<'a> {
    rest: &'a [u8],
    inflation_left_bytes: usize,
}

impl<'a> Reader<'a> {
    pub fn new(bytes: &'a [u8], max_inflated_bytes: usize) -> Self {
        Self { rest: bytes, inflation_left_bytes: max_inflated_bytes }
    }

    /// A reader of bytes with nothing compressed in them.
    pub fn plain(bytes: &'a [u8]) -> Self {
        Self::new(bytes, 0)
    }

    pub fn remaining(&self) -> usize {
        self.rest.len()
    }

    /// Accounts for memory that the input asks for without holding as many bytes itself.
    pub fn inflate(&mut self, bytes: usize) -> Result<()> {
        let left = self.inflation_left_bytes.checked_sub(bytes);
        self.inflation_left_bytes = left.ok_or(Error::TooLarge)?;
        Ok(())
    }

    #[inline]
    pub fn take(&mut self, len: usize) -> Result<&'a [u8]> {
        self.rest.split_off(..len).ok_or(Error::Damaged)
    }

    pub fn array<const N: usize>(&mut self) -> Result<[u8; N]> {
        let (bytes, rest) = self.rest.split_first_chunk().ok_or(Error::Damaged)?;
        self.rest = rest;
        Ok(*bytes)
    }

    pub fn byte(&mut self) -> Result<u8> {
        self.array().map(u8::from_le_bytes)
    }

    /// A little-endian size of four bytes.
    pub fn size_32(&mut self) -> Result<usize> {
        Ok(u32::from_le_bytes(self.array()?) as usize)
    }

    /// A string of `len` bytes as they are.
    #[inline]
    pub fn raw_item(&mut self, len: usize) -> Result<Item<'a>> {
        Ok(Item::Bytes(self.take(len)?.into()))
    }

    /// A signed little-endian integer of 1 to 8 bytes.
    pub fn integer_item(&mut self, width: usize) -> Result<Item<'a>> {
        let mut bytes = [0; 8];
        bytes[8 - width..].copy_from_slice(self.take(width)?);
        Ok(Item::from_integer(i64::from_le_bytes(bytes) >> (8 * (8 - width))))
    }

    /// A Unix time, unless it is unset. One before 1970 reads as 1970.
    pub fn time_ms(&mut self) -> Result<Option<u64>> {
        let time = i64::from_le_bytes(self.array()?);
        Ok((time as u64 != UNSET).then_some(time.max(0) as u64))
    }

    /// A length, in which the format also holds most other numbers.
    pub fn number(&mut self) -> Result<u64> {
        match self.byte()? {
            first @ ..prefix::LENGTH_14 => Ok(first.into()),
            first @ prefix::LENGTH_14..prefix::LENGTH_32 => {
                Ok(u16::from_be_bytes([first - prefix::LENGTH_14, self.byte()?]).into())
            }
            prefix::LENGTH_32 => Ok(u32::from_be_bytes(self.array()?).into()),
            prefix::LENGTH_64 => self.array().map(u64::from_be_bytes),
            _ => Err(Error::Damaged),
        }
    }

    pub fn size(&mut self) -> Result<usize> {
        self.number()?.try_into().map_err(|_| Error::Damaged)
    }

    /// Reads a count, and then that many of something.
    pub fn repeat(&mut self, mut read: impl FnMut(&mut Self) -> Result<()>) -> Result<()> {
        (0..self.number()?).try_for_each(|_| read(self))
    }

    #[inline(always)]
    pub fn string(&mut self) -> Result<Item<'a>> {
        if let [len @ ..prefix::LENGTH_14, rest @ ..] = self.rest {
            self.rest = rest;
            return self.raw_item(usize::from(*len));
        }
        self.long_or_encoded_string()
    }

    fn long_or_encoded_string(&mut self) -> Result<Item<'a>> {
        match self.rest.first() {
            Some(prefix::INTEGER_8..=prefix::INTEGER_32) => {
                let width = 1 << (self.byte()? - prefix::INTEGER_8);
                self.integer_item(width)
            }
            Some(&prefix::LZF) => {
                self.byte()?;
                let (compressed_len, len) = (self.size()?, self.size()?);
                let compressed = self.take(compressed_len)?;
                self.inflate(len)?;
                Ok(Item::Bytes(lzf::decompress(compressed, len)?.into()))
            }
            _ => {
                let len = self.size()?;
                self.raw_item(len)
            }
        }
    }
}

/// The items of one of Redis's packed containers.
pub struct Items<'a> {
    reader: Reader<'a>,
    read: ReadItem<'a>,
}

type ReadItem<'a> = fn(&mut Reader<'a>) -> Result<Item<'a>>;

impl<'a> Items<'a> {
    pub fn new(bytes: &'a [u8], read: ReadItem<'a>) -> Self {
        Self { reader: Reader::plain(bytes), read }
    }

    /// The items of a container that starts with its size and ends with a marker.
    pub fn framed(blob: &'a [u8], header_bytes: usize, read: ReadItem<'a>) -> Result<Self> {
        match blob.get(header_bytes..) {
            Some([items @ .., 0xff]) if Reader::plain(blob).size_32()? == blob.len() => {
                Ok(Self::new(items, read))
            }
            _ => Err(Error::Damaged),
        }
    }

    pub fn has_more(&self) -> bool {
        self.reader.remaining() > 0
    }

    pub fn item(&mut self) -> Result<Item<'a>> {
        (self.read)(&mut self.reader)
    }

    pub fn integer(&mut self) -> Result<i64> {
        self.item()?.integer()
    }
}
