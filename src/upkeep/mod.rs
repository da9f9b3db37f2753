//! Work on the store as a whole.

pub mod catch_up;
pub mod export;
pub mod health;
