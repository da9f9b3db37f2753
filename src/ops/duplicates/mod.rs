//! Notes that say the same.

pub mod pairs;
