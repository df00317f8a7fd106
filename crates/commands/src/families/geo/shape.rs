//! The areas that can be searched.

use std::f64::consts::PI;
use std::ops::Range;

use super::earth::{Bounds, Point, RADIUS_METERS};
use super::grid;

/// An area around a centre.
pub(super) enum Shape {
    Circle {
        radius_meters: f64,
    },
    Box {
        half_width_meters: f64,
        half_height_meters: f64,
    },
    /// Its edges are straight on a map of degrees.
    Polygon(Vec<Point>),
}

impl Shape {
    /// A test without trigonometry that every point inside passes, and few others.
    pub fn rough_test(&self, centre: Point) -> impl Fn(&Point) -> bool {
        let reach_meters = match *self {
            Self::Circle { radius_meters } => [radius_meters; 2],
            Self::Box { half_width_meters, half_height_meters } => {
                [half_width_meters, half_height_meters]
            }
            Self::Polygon(_) => [f64::INFINITY; 2],
        };
        // The meter to spare keeps rounding from deciding.
        let [across, along] = reach_meters.map(|meters| ((meters + 1.0) / RADIUS_METERS).min(PI));
        let poleward = (centre.latitude.abs().to_radians() + along).min(PI / 2.0);
        let across = 2.0 * ((across / 2.0).sin() / poleward.cos()).min(1.0).asin().to_degrees();
        move |point| {
            let apart = (point.longitude - centre.longitude).abs();
            (point.latitude - centre.latitude).abs() <= along.to_degrees()
                && apart.min(360.0 - apart) <= across
        }
    }

    /// The distance from `centre` to `point`, if that is inside.
    pub fn meters_if_inside(&self, centre: Point, point: Point) -> Option<f64> {
        let distance = || centre.meters_to(point);
        match *self {
            Self::Circle { radius_meters } => {
                Some(distance()).filter(|&meters| meters <= radius_meters)
            }
            Self::Box { half_width_meters, half_height_meters } => {
                let abreast = Point { longitude: centre.longitude, ..point };
                let is_inside = centre.meters_to_latitude_of(point) <= half_height_meters
                    && point.meters_to(abreast) <= half_width_meters;
                is_inside.then(distance)
            }
            Self::Polygon(ref corners) => encloses(corners, point).then(distance),
        }
    }

    /// Ranges of scores that hold every point inside.
    pub fn cover(&self, centre: Point) -> impl Iterator<Item = Range<f64>> {
        let (radius_meters, area) = match *self {
            Self::Circle { radius_meters: meters } => {
                (meters, bounds_around(centre, meters, meters))
            }
            Self::Box { half_width_meters: across, half_height_meters: along } => {
                (across.hypot(along), bounds_around(centre, across, along))
            }
            Self::Polygon(ref corners) => {
                let area = bounds_of(corners);
                // Across so much of the Earth, no corner need be the farthest point.
                let is_wide = area.east - area.west > 90.0;
                (
                    if is_wide { f64::INFINITY } else { meters_to_farthest_corner(centre, area) },
                    area,
                )
            }
        };
        grid::cover(centre, radius_meters, area)
    }
}

fn bounds_around(centre: Point, across_meters: f64, along_meters: f64) -> Bounds {
    let Point { longitude, latitude } = centre;
    let along = (along_meters / RADIUS_METERS).to_degrees();
    // A meter is the most degrees on the side nearer to a pole.
    let poleward = if latitude < 0.0 { latitude - along } else { latitude + along };
    let across = (across_meters / RADIUS_METERS / poleward.to_radians().cos()).to_degrees();
    Bounds {
        west: longitude - across,
        east: longitude + across,
        south: latitude - along,
        north: latitude + along,
    }
}

fn bounds_of(points: &[Point]) -> Bounds {
    let none = Bounds { west: f64::MAX, east: f64::MIN, south: f64::MAX, north: f64::MIN };
    points.iter().fold(none, |bounds, point| Bounds {
        west: bounds.west.min(point.longitude),
        east: bounds.east.max(point.longitude),
        south: bounds.south.min(point.latitude),
        north: bounds.north.max(point.latitude),
    })
}

fn meters_to_farthest_corner(from: Point, Bounds { west, east, south, north }: Bounds) -> f64 {
    let corners = [(west, south), (west, north), (east, south), (east, north)];
    let meters = corners.map(|(longitude, latitude)| from.meters_to(Point { longitude, latitude }));
    meters.into_iter().fold(0.0, f64::max)
}

/// A point is inside if a line from it to the east crosses an odd number of edges.
fn encloses(corners: &[Point], point: Point) -> bool {
    let edges = corners.iter().zip(corners.iter().cycle().skip(1));
    let crossed = edges.filter(|(from, to)| {
        let share = (point.latitude - from.latitude) / (to.latitude - from.latitude);
        (from.latitude > point.latitude) != (to.latitude > point.latitude)
            && point.longitude < from.longitude + share * (to.longitude - from.longitude)
    });
    crossed.count() % 2 == 1
}
