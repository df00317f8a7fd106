//! Distances on a sphere.

/// The radius that Redis uses.
pub(super) const RADIUS_METERS: f64 = 6_372_797.560_856;

/// A place, in degrees.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Point {
    pub longitude: f64,
    pub latitude: f64,
}

impl Point {
    /// The great-circle distance, by the haversine formula.
    pub fn meters_to(self, other: Self) -> f64 {
        let across = ((other.longitude.to_radians() - self.longitude.to_radians()) / 2.0).sin();
        if across == 0.0 {
            return self.meters_to_latitude_of(other);
        }
        let (from, to) = (self.latitude.to_radians(), other.latitude.to_radians());
        let along = ((to - from) / 2.0).sin();
        let haversine = along * along + from.cos() * to.cos() * across * across;
        2.0 * RADIUS_METERS * haversine.min(1.0).sqrt().asin()
    }

    /// The distance due north or south.
    pub fn meters_to_latitude_of(self, other: Self) -> f64 {
        RADIUS_METERS * (other.latitude.to_radians() - self.latitude.to_radians()).abs()
    }

    /// Where the sum of the directions of `points` from the Earth's centre meets the surface.
    pub fn centroid(points: &[Self]) -> Self {
        let [x, y, z] = points.iter().fold([0.0; 3], |[x, y, z], point| {
            let (east, ahead) = point.longitude.to_radians().sin_cos();
            let (north, outward) = point.latitude.to_radians().sin_cos();
            [x + outward * ahead, y + outward * east, z + north]
        });
        // These steps round as Valkey's do, which shows in the last digit of a distance.
        let [x, y, z] = [x, y, z].map(|sum| sum / points.len() as f64);
        let degrees = |radians: f64| radians / 1_f64.to_radians();
        Self { longitude: degrees(y.atan2(x)), latitude: degrees(z.atan2((x * x + y * y).sqrt())) }
    }
}

/// The area between two meridians and two parallels.
#[derive(Clone, Copy, Debug)]
pub(super) struct Bounds {
    pub west: f64,
    pub east: f64,
    pub south: f64,
    pub north: f64,
}
