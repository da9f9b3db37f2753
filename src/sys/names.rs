//! The names of the files and folders in a workspace. `config/own_files.rs` deletes and protects files by these
//! lists, so a new name belongs in one of them. Lock files are known by their ending instead.

pub const STORE: &str = "memory.db";
pub const STORE_FILES: [&str; 4] = [STORE, "memory.db-wal", "memory.db-shm", "memory.db-journal"];

pub const AUDIT_LOG: &str = "audit.log";
pub const OLDER_AUDIT_LOG: &str = "audit.old.log";
pub const FAULT_LOG: &str = "faults.log";
pub const OLDER_FAULT_LOG: &str = "faults.old.log";
pub const CLEARED_FAULT_LOG: &str = "faults.cleared.log";
/// The mark of the last fault that the log could not take.
pub const UNLOGGED: &str = "faults.unlogged";
/// The mark of the last time that the user was told of a fault.
pub const TOLD: &str = "told";
pub const GOVERNANCE: &str = "governance.toml";
pub const LEXICON: &str = "lexicon";
pub const SOCKET: &str = "pmb.sock";
pub const SYNC_REQUEST: &str = "sync.again";
pub const TIMINGS: &str = "timings";
pub const OLDER_TIMINGS: &str = "timings.old";
/// These files are known to be pmb's by their names alone.
pub const FILES: [&str; 13] = [
    AUDIT_LOG,
    OLDER_AUDIT_LOG,
    FAULT_LOG,
    OLDER_FAULT_LOG,
    CLEARED_FAULT_LOG,
    UNLOGGED,
    TOLD,
    GOVERNANCE,
    LEXICON,
    SOCKET,
    SYNC_REQUEST,
    TIMINGS,
    OLDER_TIMINGS,
];
/// The user may have a file of this name too, so pmb's is known by its first line.
pub const REMINDERS: &str = "pending.md";

pub const INDEXES: &str = "index";
pub const REMOTES: &str = "remotes";
pub const SEEN: &str = "seen";
pub const SNAPSHOTS: &str = "snapshots";
pub const SPOOL: &str = "spool";
pub const FOLDERS: [&str; 5] = [INDEXES, REMOTES, SEEN, SNAPSHOTS, SPOOL];
