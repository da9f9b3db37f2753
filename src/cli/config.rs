//! `config`, `pause` and `resume`.

use anyhow::{Context, Result, ensure};
use clap::Subcommand;
use serde_json::json;

use super::{App, print};
use crate::config::keys::{self, Shape, Spec, Tier};
use crate::config::{self, write_setting};
use crate::hosts::shell;
use crate::model::{Kind, Origin, Scope};
use crate::store::{Access, Filter, Shelf};
use crate::sys::files;
use crate::text::count;

#[derive(Subcommand)]
pub enum Config {
    /// List the everyday settings
    List {
        /// List the advanced ones too
        #[arg(long, visible_alias = "all")]
        pro: bool,
        /// Only those that a file sets
        #[arg(long)]
        only_overridden: bool,
    },
    /// Open the settings in $EDITOR
    Edit {
        /// Those of every workspace
        #[arg(long)]
        global: bool,
    },
    /// Print one setting
    Get { key: String },
    /// Change a setting of this workspace. A list takes one more item, or a JSON array as its whole value
    Set {
        key: String,
        #[arg(allow_hyphen_values = true)]
        value: String,
        /// For every workspace
        #[arg(long)]
        global: bool,
    },
    /// Go back to the default of one setting, or of all
    Reset {
        key: Option<String>,
        /// In the settings of every workspace
        #[arg(long)]
        global: bool,
    },
}

fn show(app: &App, spec: &Spec, label: &str) -> Result<()> {
    app.print(&config::Config::load(&app.paths)?.describe(spec), |setting| {
        format!("{label}{}", print::plain(&setting.value))
    })
}

/// Names the memories that the user's patterns match, since a pattern changes nothing that is already stored.
fn tell_of_stored_matches(app: &App) -> Result<()> {
    const MOST_NAMED: usize = 10;

    let engine = app.context(Access::Read)?.engine;
    let patterns = regex::RegexSet::new(engine.config.get(keys::REDACT_PATTERNS))?;
    let mut ids = Vec::new();
    let everything = Filter { shelf: Shelf::Any, ..Filter::new(&Scope::All, Kind::ALL) };
    engine.store()?.each(&everything, |memory| {
        if patterns.is_match(&memory.text) {
            ids.push(print::short_id(&memory.ulid).to_owned());
        }
        Ok(())
    })?;
    if !ids.is_empty() {
        print::warn(&format!(
            "the patterns apply to new text, and leave {} unchanged; `pmb forget --hard ID` erases one: {}",
            count(ids.len(), "matching memory", "matching memories"),
            ids[..ids.len().min(MOST_NAMED)].join(" ")
        ));
    }
    Ok(())
}

impl Config {
    pub fn run(self, app: &App) -> Result<()> {
        match self {
            Self::Edit { global } => {
                ensure!(
                    shell::origin() == Origin::User,
                    "only the user can edit the settings file; use `pmb config set`"
                );
                let file = app.paths.settings_file(global);
                files::open_private(&file)?;
                super::change::open_editor(&file)?;
                config::Config::load(&app.paths).map(drop)
            }
            Self::List { pro, only_overridden } => {
                let config = config::Config::load(&app.paths)?;
                let listed = keys::ALL.iter().filter(|spec| {
                    (!only_overridden && (pro || spec.tier == Tier::Everyday))
                        || config.source(spec).is_some()
                });
                app.print(&listed.map(|spec| config.describe(spec)).collect::<Vec<_>>(), |settings| {
                    print::table(settings.iter().map(|setting| {
                        vec![
                            setting.key.to_owned(),
                            print::plain(&setting.value),
                            print::plain(&setting.help),
                        ]
                    }))
                })
            }
            Self::Get { key } => show(app, keys::find(&key)?, ""),
            Self::Set { key, value, global } => {
                let spec = keys::find(&key)?;
                keys::check_may_change(shell::origin(), spec)?;
                let adds = matches!(spec.shape, Shape::List(_))
                    && serde_json::from_str::<Vec<String>>(&value).is_err()
                    && !value.is_empty();
                let change = if adds {
                    config::Change::Add(spec.parse(&value)?)
                } else {
                    config::Change::Set(spec.parse(&value)?)
                };
                write_setting(&app.paths, &app.paths.settings_file(global), spec, change)?;
                if spec.name == keys::REDACT_PATTERNS.0.name {
                    tell_of_stored_matches(app)?;
                }
                show(app, spec, &format!("{} = ", spec.name))
            }
            Self::Reset { key, global } => {
                let one = key.as_deref().map(keys::find).transpose()?;
                let specs = one.map_or(keys::ALL.to_vec(), |spec| vec![spec]);
                // A damaged file must still be possible to reset, so the user's own reset does not read it.
                if shell::origin() != Origin::User {
                    let config = config::Config::load(&app.paths)?;
                    for spec in specs.iter().filter(|spec| config.source(spec).is_some()) {
                        keys::check_may_change(Origin::Agent, spec)?;
                    }
                }
                for spec in specs {
                    write_setting(
                        &app.paths,
                        &app.paths.settings_file(global),
                        spec,
                        config::Change::Remove,
                    )?;
                }
                match one {
                    Some(spec) => show(app, spec, &format!("{} = ", spec.name)),
                    None => app.print(&json!({"reset": app.paths.settings_file(global)}), |_| {
                        format!("Reset every setting in {}.", app.paths.settings_file(global).display())
                    }),
                }
            }
        }
    }
}

pub fn set_paused(app: &App, paused: bool) -> Result<()> {
    let mark = app.paths.pause_mark();
    if paused {
        // The next hook reads the mark, and tells the user if it was not they who paused.
        files::write_atomic(&mark, shell::origin().name().as_bytes())
            .with_context(|| format!("cannot write {}", mark.display()))?;
    } else {
        files::remove_if_present(&mark)?;
    }
    app.print(&json!({"paused": paused}), |_| match app.paths.switched_off() {
        Some(reason) => format!("pmb captures and injects nothing: {reason}."),
        None => "pmb is running.".to_owned(),
    })
}
