//! The kinds of error that a front end must tell apart. They travel inside `anyhow::Error`.

/// An error without one of these kinds is taken to be about the caller's input.
#[derive(Debug)]
pub enum Refusal {
    /// The caller is not allowed to do this.
    Forbidden(String),
    /// The store cannot be used at present. The same call may succeed later.
    Unavailable(String),
}

impl Refusal {
    /// Finds the kind, also below any context that was added to the error.
    pub fn of(error: &anyhow::Error) -> Option<&Self> {
        error.downcast_ref()
    }
}

impl std::fmt::Display for Refusal {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        let (Self::Forbidden(message) | Self::Unavailable(message)) = self;
        out.write_str(message)
    }
}

impl std::error::Error for Refusal {}
