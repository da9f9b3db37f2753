//! What PowerShell's own commands do to files, by the way in which it binds their parameters.

use super::command::{Builtin, Syntax};
use super::powershell::{Form, Word};
use super::words::slashed;

const READING_VERBS: &str = "get select where sort group format measure compare test write resolve split join \
    convertto convertfrom out";
const READING_NAMES: &str = "gci dir gc gi gl gcm gps sls select where where.exe ? ft fl measure write findstr help \
    start-sleep throw";
/// These names are also programs of Unix, whose flags the cmdlets do not know.
const UNIX_NAMES: &str = "rm rmdir mv cp tee cd";
const SWITCHES: &str = "recurse force append nonewline noclobber passthru container asbytestream whatif confirm \
    verbose debug notypeinformation wait nonewwindow usenewenvironment";
/// The parameters that take a value. A short form means the first one that starts with it.
const WITH_VALUE: &str = "path literalpath destination newname name value filepath itemtype encoding erroraction \
    argumentlist workingdirectory windowstyle command inputobject filter include exclude width variable delimiter \
    warningaction errorvariable redirectstandardoutput redirectstandarderror";
const ALIASES: [(&str, &str); 8] = [
    ("wi", "whatif"),
    ("lp", "path"),
    ("pspath", "path"),
    ("literalpath", "path"),
    ("filepath", "path"),
    ("type", "itemtype"),
    ("ea", "erroraction"),
    ("args", "argumentlist"),
];

fn is_among(names: &str, name: &str) -> bool {
    names.split_whitespace().any(|known| known == name)
}

/// The values of a word as paths. Variables, the registry and other drives of PowerShell's own hold no files.
pub fn files(word: &Word) -> Vec<String> {
    if matches!(word.form, Form::Computed | Form::Block) {
        return Vec::new();
    }
    word.values.iter().filter_map(|value| file(value)).collect()
}

fn file(value: &str) -> Option<String> {
    let is_other_drive = value
        .split_once(':')
        .is_some_and(|(drive, _)| drive.len() > 1 && drive.chars().all(char::is_alphabetic));
    (!is_other_drive && !value.is_empty() && !value.eq_ignore_ascii_case("$null")).then(|| slashed(value))
}

/// A call's parameters by their full names. Of a value that is computed, nothing is known.
struct Parameters(Vec<(&'static str, Vec<String>)>);

impl Parameters {
    /// Words without a name go to `positions`. The result is `None` if the cmdlet would refuse the call.
    fn bind(arguments: &[Word], positions: &[&'static str]) -> Option<Self> {
        let known = |word: &Word| if word.form == Form::Computed { Vec::new() } else { word.values.clone() };
        let (mut bound, mut unnamed) = (Self(Vec::new()), Vec::new());
        let mut arguments = arguments.iter();
        while let Some(word) = arguments.next() {
            let Some(flag) = word.typed.strip_prefix('-') else {
                unnamed.push(known(word));
                continue;
            };
            let (given, inline) = flag.split_once(':').unwrap_or((flag, ""));
            let name = Self::full_name(&given.to_lowercase())?;
            let mut values = known(word);
            if !inline.is_empty() {
                values
                    .iter_mut()
                    .take(1)
                    .for_each(|first| *first = first.split_once(':').unwrap_or_default().1.into());
            } else if !is_among(SWITCHES, name) || flag.ends_with(':') {
                values = known(arguments.next()?);
            }
            if !is_among(SWITCHES, name) || !values.iter().any(|value| value.eq_ignore_ascii_case("$false")) {
                bound.0.push((name, values));
            }
        }
        let free: Vec<_> = positions.iter().copied().filter(|name| !bound.has(name)).collect();
        if unnamed.len() > free.len() {
            return None;
        }
        bound.0.extend(free.into_iter().zip(unnamed));
        Some(bound)
    }

    fn full_name(given: &str) -> Option<&'static str> {
        let main_name = |name: &str| ALIASES.iter().find(|(alias, _)| *alias == name).map(|(_, main)| *main);
        let mut names = WITH_VALUE.split_whitespace().chain(SWITCHES.split_whitespace());
        // `-r` is the usual short form of `-Recurse`, and any other single letter could mean several.
        let name = match given {
            "r" | "re" => "recurse",
            _ if given.len() < 2 => return None,
            _ => main_name(given).or_else(|| names.find(|name| name.starts_with(given)))?,
        };
        main_name(name).or(Some(name))
    }

    fn has(&self, name: &str) -> bool {
        self.0.iter().any(|(own, _)| *own == name)
    }

    fn values(&self, name: &str) -> &[String] {
        self.0.iter().find(|(own, _)| *own == name).map_or(&[], |(_, values)| values)
    }

    fn files(&self, name: &str) -> Vec<String> {
        self.values(name).iter().filter_map(|value| file(value)).collect()
    }
}

type Effect = fn(&Parameters) -> Option<Builtin>;

/// What a command does if it is one of PowerShell's own. The first word is its name.
pub fn effect(words: &[Word]) -> Option<Builtin> {
    let (name, arguments) = words.split_first()?;
    let name = name.value().to_lowercase();
    let (positions, effect): (&[&str], Effect) = match name.as_str() {
        "pop-location" | "popd" => (&[], |_| Some(Builtin::Returns)),
        "push-location" | "pushd" => {
            (&["path"], |call| Some(Builtin::Visits(call.files("path").pop().unwrap_or_default())))
        }
        "set-location" | "sl" | "cd" | "chdir" => {
            (&["path"], |call| call.files("path").pop().map(Builtin::Enters))
        }
        "set-content" | "add-content" | "ac" => (&["path", "value"], written),
        "out-file" => (&["path", "encoding"], written),
        "tee-object" | "tee" | "export-csv" | "clear-content" | "clc" => (&["path"], written),
        "new-item" | "ni" => (&["path"], created),
        "remove-item" | "ri" | "rm" | "rmdir" | "rd" | "del" | "erase" => {
            (&["path"], |call| Some(Builtin::Changes(call.files("path"))))
        }
        "copy-item" | "cpi" | "cp" | "copy" => {
            (&["path", "destination"], |call| Some(Builtin::Changes(call.files("destination"))))
        }
        "move-item" | "mi" | "mv" | "move" => (&["path", "destination"], |call| {
            Some(Builtin::Changes([call.files("path"), call.files("destination")].concat()))
        }),
        "rename-item" | "rni" | "ren" => (&["path", "newname"], |call| {
            Some(Builtin::renames(&call.files("path").pop()?, call.values("newname").first()))
        }),
        _ => {
            let has_reading_verb =
                name.split_once('-').is_some_and(|(verb, _)| is_among(READING_VERBS, verb));
            let is_cmdlet = has_reading_verb && !name.contains(['.', '/', '\\']);
            return (is_cmdlet || is_among(READING_NAMES, &name)).then_some(Builtin::Reads);
        }
    };
    match Parameters::bind(arguments, positions) {
        Some(call) if call.has("whatif") => Some(Builtin::Reads),
        Some(call) => effect(&call).or(Some(Builtin::Reads)),
        None if is_among(UNIX_NAMES, &name) => None,
        None => Some(Builtin::Changes(Vec::new())),
    }
}

fn written(call: &Parameters) -> Option<Builtin> {
    let mut files = call.files("path");
    if files.len() > 1 { Some(Builtin::Changes(files)) } else { files.pop().map(Builtin::Writes) }
}

fn created(call: &Parameters) -> Option<Builtin> {
    let is_file = call.values("itemtype").iter().all(|kind| "file".starts_with(&kind.to_lowercase()));
    let file = [call.files("path").pop(), call.files("name").pop()].into_iter().flatten().collect::<Vec<_>>();
    let is_known = file.len() == usize::from(call.has("path")) + usize::from(call.has("name"));
    Some(if is_file && is_known { Builtin::Writes(file.join("/")) } else { Builtin::Changes(Vec::new()) })
}

/// The file of a call such as `[IO.File]::WriteAllText('a.txt', $text)`, if it is given as a plain string.
pub fn file_changed_by_method(words: &[Word]) -> Option<String> {
    let (method, arguments) = words.first()?.typed.split_once('(')?;
    let method = method.to_lowercase().replace("[system.", "[");
    let method = method.strip_prefix("[io.file]::")?;
    let quote = arguments.trim_start().chars().next().filter(|c| ['\'', '"'].contains(c))?;
    let (path, rest) = arguments.trim_start()[1..].split_once(quote)?;
    let changes = ["writeall", "appendall", "delete"].iter().any(|start| method.starts_with(start));
    if changes && rest.trim_start().starts_with([',', ')']) && !path.contains("$(") {
        file(path)
    } else {
        None
    }
}

/// The script that `Invoke-Expression` runs, or the command line that `Start-Process` does.
pub fn script_run_by(words: &[Word]) -> Option<(String, Syntax)> {
    let (name, arguments) = words.split_first()?;
    match name.value().to_lowercase().as_str() {
        "invoke-expression" | "iex" => Some((
            Parameters::bind(arguments, &["command"])?.values("command").first()?.clone(),
            Syntax::PowerShell,
        )),
        "start-process" | "saps" | "start" => {
            let call =
                Parameters::bind(arguments, &["path", "argumentlist"]).filter(|call| !call.has("whatif"))?;
            let program = call.values("path").first()?.replace('\'', "''");
            let arguments = call.values("argumentlist").join(" ");
            // The arguments reach the program as they stand, but `--%` does not hide a pipe or a new line.
            let arguments = arguments.split(['|', '\n']).next()?;
            Some((format!("& '{program}' --% {arguments}"), Syntax::PowerShell))
        }
        _ => None,
    }
}
