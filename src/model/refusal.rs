//! The kinds of error that a front end must tell apart. They travel inside `anyhow::Error`.

#[derive(Debug)]
pub enum Refusal {
    /// The caller is not allowed to do this.
    Forbidden(String),
}

impl std::fmt::Display for Refusal {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        let Self::Forbidden(message) = self;
        out.write_str(message)
    }
}

impl std::error::Error for Refusal {}
