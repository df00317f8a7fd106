//! The arguments of the commands that search an area.

use hotslot_collections::sorted_set::SortedSetView;

use super::earth::Point;
use super::shape::Shape;
use super::{grid, wire};
use crate::prelude::*;

/// How a command says where to search.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Syntax {
    /// `longitude latitude radius unit`
    Radius,
    /// `member radius unit`
    RadiusByMember,
    /// With keywords, among its options.
    Search,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Order {
    NearestFirst,
    FarthestFirst,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Origin {
    Member,
    Coordinates,
}

/// What a reply tells of each place, besides its name.
#[derive(Clone, Copy, Default)]
pub(super) struct Details {
    pub distance: bool,
    pub score: bool,
    pub coordinates: bool,
}

impl Details {
    pub fn len(self) -> usize {
        usize::from(self.distance) + usize::from(self.score) + usize::from(self.coordinates)
    }
}

#[derive(Default)]
pub(super) struct Query<'a> {
    origin: Option<Origin>,
    pub centre: Point,
    /// Only a search of a missing key can do without.
    pub shape: Option<Shape>,
    pub unit_meters: f64,
    pub order: Option<Order>,
    pub count: Option<usize>,
    /// Whether the first `count` places that are found will do.
    pub takes_any: bool,
    pub details: Details,
    pub destination: Option<&'a [u8]>,
    pub stores_distance: bool,
}

impl<'a> Query<'a> {
    /// Reads the arguments after the key of `set`. GEOSEARCHSTORE has a `destination` before it.
    pub fn parse(
        command: &Command,
        syntax: Syntax,
        set: SortedSetView<'_>,
        destination: Option<&'a [u8]>,
        mut words: Words<'a>,
    ) -> Outcome<Self> {
        let mut query = Self { destination, unit_meters: 1.0, ..Self::default() };
        match syntax {
            Syntax::Radius => {
                query.set_coordinates(&mut words).and_then(|()| query.set_circle(&mut words))?
            }
            // Redis does not look at these arguments if there is no key.
            Syntax::RadiusByMember if set.is_empty() => _ = take::<3>(&mut words)?,
            Syntax::RadiusByMember => {
                query.set_member(set, &mut words).and_then(|()| query.set_circle(&mut words))?
            }
            Syntax::Search => {}
        }
        let writes = command.flags.contains(Flags::WRITE);
        while let Some(keyword) = words.keyword() {
            match (&*keyword, syntax) {
                (b"WITHDIST", _) => query.details.distance = true,
                (b"WITHHASH", _) => query.details.score = true,
                (b"WITHCOORD", _) => query.details.coordinates = true,
                (b"ASC", _) => query.order = Some(Order::NearestFirst),
                (b"DESC", _) => query.order = Some(Order::FarthestFirst),
                (b"ANY", _) => query.takes_any = true,
                (b"COUNT", _) => query.count = Some(parse_count(words.value()?)?),
                (b"STOREDIST", Syntax::Search) if writes => query.stores_distance = true,
                (keyword, Syntax::Search) => query.set_area(keyword, set, &mut words)?,
                (b"STORE" | b"STOREDIST", _) if writes => {
                    query.destination = Some(words.value()?);
                    query.stores_distance = *keyword == *b"STOREDIST";
                }
                _ => return Err(Error::SYNTAX),
            }
        }
        Ok(query)
    }

    /// Checks that the options go together. `name` is the command's, as the client wrote it.
    pub fn check(&self, syntax: Syntax, name: &[u8]) -> Outcome {
        let is_search = syntax == Syntax::Search;
        let exactly_one = |of| {
            Error::quoting(&format!("ERR exactly one of {of} can be specified for "), name, "")
        };
        if self.destination.is_some() && self.details.len() > 0 {
            let what = if is_search { "GEOSEARCHSTORE" } else { "STORE option in GEORADIUS" };
            Err(format!(
                "ERR {what} is not compatible with WITHDIST, WITHHASH and WITHCOORD options"
            )
            .into())
        } else if is_search && self.origin.is_none() && !self.is_polygon() {
            Err(exactly_one("FROMMEMBER or FROMLONLAT"))
        } else if is_search && self.shape.is_none() {
            Err(exactly_one("BYRADIUS, BYBOX and BYPOLYGON"))
        } else if self.takes_any && self.count.is_none() {
            Err(Error::new("ERR the ANY argument requires COUNT argument"))
        } else {
            Ok(())
        }
    }

    fn is_polygon(&self) -> bool {
        matches!(self.shape, Some(Shape::Polygon(_)))
    }

    /// A centre or a shape may be given again, but not in another way.
    fn set_area(
        &mut self,
        keyword: &[u8],
        set: SortedSetView<'_>,
        words: &mut Words<'_>,
    ) -> Outcome {
        match (keyword, self.origin, &self.shape) {
            (_, _, Some(Shape::Polygon(_))) if keyword != b"BYPOLYGON" => Err(Error::SYNTAX),
            (b"FROMMEMBER", None | Some(Origin::Member), _) => self.set_member(set, words),
            (b"FROMLONLAT", None | Some(Origin::Coordinates), _) => self.set_coordinates(words),
            (b"BYRADIUS", _, None | Some(Shape::Circle { .. })) => self.set_circle(words),
            (b"BYBOX", _, None | Some(Shape::Box { .. })) => self.set_box(words),
            (b"BYPOLYGON", None, None | Some(Shape::Polygon(_))) => self.set_polygon(words),
            _ => Err(Error::SYNTAX),
        }
    }

    fn set_member(&mut self, set: SortedSetView<'_>, words: &mut Words<'_>) -> Outcome {
        let name = words.value()?;
        match set.score(name) {
            Some(score) => self.centre = grid::point(score),
            None if set.is_empty() => {}
            None => return Err(Error::quoting("ERR member ", name, " does not exist")),
        }
        self.origin = Some(Origin::Member);
        Ok(())
    }

    fn set_coordinates(&mut self, words: &mut Words<'_>) -> Outcome {
        let [longitude, latitude] = take(words)?;
        self.centre = wire::parse_point(longitude, latitude)?;
        self.origin = Some(Origin::Coordinates);
        Ok(())
    }

    fn set_circle(&mut self, words: &mut Words<'_>) -> Outcome {
        let [radius, unit] = take(words)?;
        let radius = parse_length(radius, "radius")?;
        if radius < 0.0 {
            return Err(Error::new("ERR radius cannot be negative"));
        }
        self.unit_meters = wire::parse_unit(unit)?;
        self.shape = Some(Shape::Circle { radius_meters: radius * self.unit_meters });
        Ok(())
    }

    fn set_box(&mut self, words: &mut Words<'_>) -> Outcome {
        let [width, height, unit] = take(words)?;
        let (width, height) = (parse_length(width, "width")?, parse_length(height, "height")?);
        if width < 0.0 || height < 0.0 {
            return Err(Error::new("ERR height or width cannot be negative"));
        }
        self.unit_meters = wire::parse_unit(unit)?;
        self.shape = Some(Shape::Box {
            half_width_meters: width * self.unit_meters / 2.0,
            half_height_meters: height * self.unit_meters / 2.0,
        });
        Ok(())
    }

    fn set_polygon(&mut self, words: &mut Words<'_>) -> Outcome {
        let count = text::int_in(words.value()?, i32::MIN.into()..=i32::MAX.into());
        let count = count.or(Err(Error::new("ERR invalid number of vertices")))?;
        let Some(count) =
            usize::try_from(count).ok().filter(|n| (3..=words.0.len() / 2).contains(n))
        else {
            return Err(Error::new("ERR GEOSEARCH BYPOLYGON must have at least 3 vertices"));
        };
        let corners = (0..count).map(|_| wire::parse_point(words.value()?, words.value()?));
        let corners: Vec<_> = corners.collect::<Outcome<_>>()?;
        self.centre = Point::centroid(&corners);
        self.shape = Some(Shape::Polygon(corners));
        Ok(())
    }
}

fn take<'a, const N: usize>(words: &mut Words<'a>) -> Outcome<[&'a [u8]; N]> {
    let (values, rest) = words.0.split_first_chunk().ok_or(Error::SYNTAX)?;
    words.0 = rest;
    Ok(*values)
}

fn parse_length(argument: &[u8], what: &str) -> Outcome<f64> {
    text::float(argument).map_err(|_| format!("ERR need numeric {what}").into())
}

fn parse_count(argument: &[u8]) -> Outcome<usize> {
    let count = usize::try_from(text::int(argument)?).ok().filter(|&count| count > 0);
    count.ok_or(Error::new("ERR COUNT must be > 0"))
}
