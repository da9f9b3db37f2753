//! The choices that an import or an indexing run is made with.

#[derive(Clone)]
pub struct Options<'a> {
    /// Whether to read again what has not changed.
    pub force: bool,
    pub dry_run: bool,
    /// Whether the source is the user's own, so that the origins which it names hold.
    pub trust: bool,
    pub importance: Option<f64>,
    /// The id of the project for the memories that name none.
    pub project: Option<String>,
    /// Whose messages to take from a chat. An empty list means everyone's.
    pub roles: &'a [String],
    /// This is called with the name of each file, conversation or line before it is stored.
    pub progress: &'a dyn Fn(&str),
}

impl Options<'_> {
    /// The defaults, which report no progress.
    pub const QUIET: Self = Self {
        force: false,
        dry_run: false,
        trust: false,
        importance: None,
        project: None,
        roles: &[],
        progress: &|_| (),
    };
}
