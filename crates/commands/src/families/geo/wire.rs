//! Places and lengths in requests and replies.

use super::earth::Point;
use super::grid::{MAX_LATITUDE, MAX_LONGITUDE};
use crate::prelude::*;
use crate::text::Extended;

pub(super) fn parse_point(longitude: &[u8], latitude: &[u8]) -> Outcome<Point> {
    let (longitude, latitude) = (text::float(longitude)?, text::float(latitude)?);
    if longitude.abs() > MAX_LONGITUDE || latitude.abs() > MAX_LATITUDE {
        return Err(
            format!("ERR invalid longitude,latitude pair {longitude:.6},{latitude:.6}").into()
        );
    }
    Ok(Point { longitude, latitude })
}

/// The meters in a unit.
pub(super) fn parse_unit(name: &[u8]) -> Outcome<f64> {
    match &*upper(name) {
        b"M" => Ok(1.0),
        b"KM" => Ok(1000.0),
        b"FT" => Ok(0.3048),
        b"MI" => Ok(1609.34),
        _ => Err(Error::new("ERR unsupported unit provided. please use M, KM, FT, MI")),
    }
}

pub(super) fn reply_point(out: &mut Reply, point: Point) {
    out.array(2);
    out.double_text(&Extended::from(point.longitude).to_text());
    out.double_text(&Extended::from(point.latitude).to_text());
}

/// Writes a distance on the Earth with four decimals. It is a string in RESP3 too.
pub(super) fn reply_distance(out: &mut Reply, distance: f64) {
    let mut text = [b'.'; 20];
    let (mut start, mut digits) = (text.len(), (distance * 1e4).round_ties_even() as u64);
    let point = text.len() - ".0000".len();
    while digits > 0 || start >= point {
        start -= 1;
        if start != point {
            text[start] = b'0' + (digits % 10) as u8;
            digits /= 10;
        }
    }
    out.bulk(&text[start..]);
}
