//! Finds the names that are spellings of one file's path.

use rustc_hash::FxHashMap;

/// Maps each name of a file to the fuller one that it stands for, if there is just one. Each name comes with
/// whether it is known to be a whole path. `roots` are the names of the projects' folders, each ending in a slash.
pub fn fuller_names<'a>(files: &[(&'a str, bool)], roots: &[String]) -> FxHashMap<&'a str, &'a str> {
    let mut fuller = FxHashMap::default();
    let mut is_whole: FxHashMap<&str, bool> =
        FxHashMap::with_capacity_and_hasher(files.len(), Default::default());
    for &(name, is_known_whole) in files {
        let roots = if name.starts_with(['/', '~']) { roots } else { &[] };
        let inside = roots.iter().filter_map(|root| name.strip_prefix(root)).min_by_key(|rest| rest.len());
        let inside = inside.filter(|inside| !inside.is_empty());
        fuller.extend(inside.map(|inside| (name, inside)));
        *is_whole.entry(inside.unwrap_or(name)).or_default() |= is_known_whole || inside.is_some();
    }
    let mut longer_names: FxHashMap<&str, Vec<&str>> = FxHashMap::default();
    for name in is_whole.keys() {
        for end in name.match_indices('/').map(|(at, _)| &name[at + 1..]) {
            if is_whole.get(end) == Some(&false) {
                longer_names.entry(end).or_default().push(name);
            }
        }
    }
    for (name, mut longer) in longer_names {
        if longer.iter().any(|other| is_whole[other]) {
            longer.retain(|other| is_whole[other]);
        }
        let stands_for_all = |longest: &&str| {
            longer.iter().all(|other| other == longest || (ends_in(longest, other) && !is_whole[other]))
        };
        let longest = longer.iter().copied().max_by_key(|other| other.len()).filter(stands_for_all);
        fuller.extend(longest.map(|longest| (name, longest)));
    }
    fuller
}

pub fn last_part(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}

/// Whether `end` is the last parts of `path`, and not all of them.
pub fn ends_in(path: &str, end: &str) -> bool {
    path.strip_suffix(end).is_some_and(|start| start.ends_with('/'))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_joins_the_one_file_that_it_can_mean() {
        let whole = ["src/main.rs", "readme.md", "docs/readme.md", "a/mod.rs", "b/mod.rs"];
        let mentioned =
            ["main.rs", "/code/shop/src/main.rs", "mod.rs", "cart.py", "app/cart.py", "x/app/cart.py"];
        let files = [&whole.map(|name| (name, true))[..], &mentioned.map(|name| (name, false))].concat();
        let expected = [
            ("main.rs", "src/main.rs"),
            ("/code/shop/src/main.rs", "src/main.rs"),
            ("cart.py", "x/app/cart.py"),
            ("app/cart.py", "x/app/cart.py"),
        ];
        assert_eq!(
            fuller_names(&files, &["/code/".into(), "/code/shop/".into()]),
            expected.into_iter().collect()
        );
    }
}
