//! The moment by which a hook must have answered.

use std::time::{Duration, Instant};

#[derive(Clone, Copy, Debug, Default)]
pub struct Deadline(Option<Instant>);

impl Deadline {
    pub const NONE: Self = Self(None);

    pub fn at(moment: Instant) -> Self {
        Self(Some(moment))
    }

    pub fn after(wait: Duration) -> Self {
        Self::at(Instant::now() + wait)
    }

    pub fn left(self) -> Duration {
        self.0.map_or(Duration::MAX, |moment| moment.saturating_duration_since(Instant::now()))
    }

    /// Leaves half of the remaining time for what comes after.
    pub fn halved(self) -> Self {
        Self(self.0.map(|_| Instant::now() + self.left() / 2))
    }

    pub fn is_set(self) -> bool {
        self.0.is_some()
    }

    pub fn has_passed(self) -> bool {
        self.left().is_zero()
    }
}
