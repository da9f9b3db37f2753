//! The released interface, compared with the snapshots in `fixtures/interface`. Only additions are allowed.
//!
//! The `.txt` files there list what is called, and the `.json` files hold what it answered. After adding a
//! line, run these tests with `RECORD_INTERFACE=new`, which records the new cases and still checks the old
//! ones. `RECORD_INTERFACE=all` records everything again, so read the diff before committing it.

mod commands;
mod flags;
mod routes;
mod scene;
mod snapshot;
mod stable;
mod tools;
