//! `struct`: packs values into binary records and back, as a format string describes them.

use super::Library;
use crate::error::{Error, Result};
use crate::raw::{Frame, Return, Slot};
use crate::value::{Value, truncate, until_nul};

const MAX_INTEGER_BYTES: usize = 32;
const NATIVE_ALIGNMENT: usize = 8;

pub(super) const STRUCT: Library = Library {
    name: "struct",
    functions: &[("pack", pack), ("unpack", unpack), ("size", size)],
    constants: &[],
};

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Signed,
    Unsigned,
    Float,
    Padding,
    /// So many bytes; with a size of 0, as many as the string or the previous value says.
    Chars,
    /// Bytes up to a zero.
    Terminated,
}

struct Field {
    kind: Kind,
    size: usize,
    /// The bytes to skip before the field, to align it.
    gap: usize,
}

struct Format<'a> {
    rest: &'a [u8],
    big_endian: bool,
    alignment: usize,
}

impl<'a> Format<'a> {
    fn of(frame: &mut Frame<'a>) -> Result<Self> {
        let rest = until_nul(frame.bytes_arg(1)?);
        Ok(Self { rest, big_endian: cfg!(target_endian = "big"), alignment: 1 })
    }

    /// The next field, when `offset` bytes come before it.
    fn next_field(&mut self, offset: usize) -> Result<Option<Field>> {
        while let Some(&option) = self.rest.split_off_first() {
            let integer = if option.is_ascii_lowercase() { Kind::Signed } else { Kind::Unsigned };
            let (kind, size) = match option {
                b'b' | b'B' => (integer, 1),
                b'h' | b'H' => (integer, 2),
                b'l' | b'L' | b'T' => (integer, 8),
                b'i' | b'I' => (integer, self.integer_size()?),
                b'f' => (Kind::Float, 4),
                b'd' => (Kind::Float, 8),
                b'x' => (Kind::Padding, 1),
                b'c' => (Kind::Chars, self.number_or(1)?),
                b's' => (Kind::Terminated, 0),
                _ => {
                    self.control(option)?;
                    continue;
                }
            };
            let mask = if kind == Kind::Chars { 0 } else { size.clamp(1, self.alignment) - 1 };
            return Ok(Some(Field { kind, size, gap: (mask + 1 - (offset & mask)) & mask }));
        }
        Ok(None)
    }

    fn control(&mut self, option: u8) -> Result<()> {
        match option {
            b' ' => {}
            b'<' | b'>' => self.big_endian = option == b'>',
            b'!' => match self.number_or(NATIVE_ALIGNMENT)? {
                alignment if alignment.is_power_of_two() => self.alignment = alignment,
                other => return Err(Error::text(format!("alignment {other} is not a power of 2"))),
            },
            _ => {
                return Err(Error::argument(
                    1,
                    format!("invalid format option '{}'", char::from(option)),
                ));
            }
        }
        Ok(())
    }

    fn integer_size(&mut self) -> Result<usize> {
        match self.number_or(4)? {
            size @ ..=MAX_INTEGER_BYTES => Ok(size),
            size => Err(Error::text(format!(
                "integral size {size} is larger than limit of {MAX_INTEGER_BYTES}"
            ))),
        }
    }

    fn number_or(&mut self, default: usize) -> Result<usize> {
        let digits;
        (digits, self.rest) =
            self.rest.split_at(self.rest.iter().take_while(|byte| byte.is_ascii_digit()).count());
        if digits.is_empty() {
            return Ok(default);
        }
        let number = String::from_utf8_lossy(digits).parse::<i32>();
        number.map(|number| number as usize).map_err(|_| Error::text("integral size overflow"))
    }

    /// Appends the low `size` bytes of `bits`, filled up with zeroes.
    fn write(&self, out: &mut Vec<u8>, bits: u64, size: usize) {
        let start = out.len();
        out.extend(bits.to_le_bytes().into_iter().chain(std::iter::repeat(0)).take(size));
        if self.big_endian {
            out[start..].reverse();
        }
    }

    fn read(&self, bytes: &[u8]) -> u64 {
        let append = |bits: u64, &byte: &u8| (bits << 8) | u64::from(byte);
        if self.big_endian { bytes.iter().fold(0, append) } else { bytes.iter().rfold(0, append) }
    }
}

fn pack(frame: &mut Frame<'_>) -> Result<Return> {
    let mut format = Format::of(frame)?;
    frame.shared().run.with_scratch(|out| {
        let mut slot = 1;
        while let Some(field) = format.next_field(out.len())? {
            out.resize(out.len() + field.gap, 0);
            if field.kind == Kind::Padding {
                out.push(0);
            } else {
                slot += 1;
                pack_value(frame, slot, &format, &field, out)?;
            }
            frame.shared().check_room(out.len())?;
        }
        frame.answer(Value::Bytes(out))
    })
}

fn pack_value(
    frame: &mut Frame<'_>,
    slot: Slot,
    format: &Format<'_>,
    field: &Field,
    out: &mut Vec<u8>,
) -> Result<()> {
    let is_text = matches!(field.kind, Kind::Chars | Kind::Terminated);
    if slot > frame.args() {
        let expected = if is_text { "string" } else { "number" };
        return Err(Error::argument(slot, format!("{expected} expected, got nil")));
    }
    if is_text {
        let text = frame.bytes_arg(slot)?;
        let text = if field.size == 0 { Some(text) } else { text.get(..field.size) };
        out.extend_from_slice(text.ok_or_else(|| Error::argument(slot + 1, "string too short"))?);
        out.extend((field.kind == Kind::Terminated).then_some(0));
        return Ok(());
    }
    let number = frame.number_arg(slot)?;
    let bits = match (field.kind, field.size) {
        (Kind::Float, 4) => (number as f32).to_bits().into(),
        (Kind::Float, _) => number.to_bits(),
        _ if number < 0.0 => truncate(number) as u64,
        _ => number as u128 as u64,
    };
    format.write(out, bits, field.size);
    Ok(())
}

fn unpack(frame: &mut Frame<'_>) -> Result<Return> {
    let mut format = Format::of(frame)?;
    let data = frame.bytes_arg(2)?;
    let too_short = || Error::argument(2, "data string too short");
    let mut offset = match frame.integer_arg_or(3, 1)? {
        0 => return Err(Error::argument(3, "offset must be 1 or greater")),
        position => usize::try_from(position).map_err(|_| too_short())? - 1,
    };
    while let Some(Field { kind, mut size, gap }) = format.next_field(offset)? {
        offset += gap;
        let rest = data.get(offset..).ok_or_else(too_short)?;
        frame.reserve_for(2, "too many results")?;
        if kind == Kind::Terminated {
            size =
                memchr::memchr(0, rest).ok_or_else(|| Error::text("unfinished string in data"))?;
            offset += 1;
        } else if kind == Kind::Chars && size == 0 {
            size = pop_size(frame)?;
        }
        let bytes = rest.get(..size).ok_or_else(too_short)?;
        offset += size;
        let unused_bits = 64 - 8 * size.clamp(1, 8);
        frame.push(match kind {
            Kind::Padding => continue,
            Kind::Chars | Kind::Terminated => Value::Bytes(bytes),
            Kind::Unsigned => Value::Number(format.read(bytes) as f64),
            Kind::Signed => {
                Value::Number(((format.read(bytes) << unused_bits) as i64 >> unused_bits) as f64)
            }
            Kind::Float if size == 4 => {
                Value::Number(f32::from_bits(format.read(bytes) as u32).into())
            }
            Kind::Float => Value::Number(f64::from_bits(format.read(bytes))),
        })?;
    }
    frame.push_number(offset as f64 + 1.0)?;
    frame.answer_pushed()
}

/// Takes back the last result, as the length of a `c0` field.
fn pop_size(frame: &mut Frame<'_>) -> Result<usize> {
    let size = frame.to_number(frame.top()).filter(|_| frame.top() > frame.args());
    let size = size.ok_or_else(|| Error::text("format 'c0' needs a previous size"))?;
    frame.pop();
    Ok(truncate(size) as usize)
}

fn size(frame: &mut Frame<'_>) -> Result<Return> {
    let mut format = Format::of(frame)?;
    let mut total = 0;
    while let Some(field) = format.next_field(total)? {
        match (field.kind, field.size) {
            (Kind::Terminated, _) => {
                return Err(Error::argument(1, "option 's' has no fixed size"));
            }
            (Kind::Chars, 0) => return Err(Error::argument(1, "option 'c0' has no fixed size")),
            _ => total += field.gap + field.size,
        }
    }
    frame.answer(Value::Number(total as f64))
}
