//! Places in a sorted set's order.

/// A place between two neighbouring members, or at an end. Two cuts delimit a range.
///
/// The cuts by name alone mean something only in a set whose scores are all equal.
#[derive(Clone, Copy, Debug)]
pub enum Cut<'a> {
    /// Before every member.
    Start,
    /// After every member.
    End,
    /// Just before the members with this score.
    BeforeScore(f64),
    /// Just after the members with this score.
    AfterScore(f64),
    /// Just before this name.
    BeforeName(&'a [u8]),
    /// Just after this name.
    AfterName(&'a [u8]),
    /// Where this name goes if it has this score.
    Before(&'a [u8], f64),
}

impl Cut<'_> {
    /// Whether it comes after a member. The name is asked for only if needed, because reading it
    /// may miss the cache.
    #[inline]
    pub(super) fn follows<'n>(self, score: f64, name: impl FnOnce() -> &'n [u8]) -> bool {
        match self {
            Self::Start => false,
            Self::End => true,
            Self::BeforeScore(own) => score < own,
            Self::AfterScore(own) => score <= own,
            Self::BeforeName(own) => name() < own,
            Self::AfterName(own) => name() <= own,
            Self::Before(own_name, own) if score == own => name() < own_name,
            Self::Before(_, own) => score < own,
        }
    }
}
