//! Defaults for the fields of inputs. Serde takes a default only as the name of a function.

pub fn number<const N: usize>() -> usize {
    N
}

pub fn yes() -> bool {
    true
}
