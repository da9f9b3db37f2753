//! Finds the names that are spellings of one file's path.

use std::collections::{HashMap, HashSet};

use super::entity::Entity;

/// Maps each name of a file to the fuller one that it stands for, if there is just one. `roots` are the names of
/// the projects' folders, each with a slash at its end.
pub fn fuller_names<'a>(files: &[&'a Entity], roots: &[String]) -> HashMap<&'a str, &'a str> {
    let from_root = |name: &'a str| {
        let roots = if name.starts_with(['/', '~']) { roots } else { &[] };
        roots.iter().filter_map(|root| name.strip_prefix(root)).min_by_key(|rest| rest.len())
    };
    let mut whole = HashSet::new();
    let mut namesakes: HashMap<&str, HashSet<&str>> = HashMap::new();
    for file in files {
        let inside = from_root(&file.name);
        let name = inside.unwrap_or(&file.name);
        if file.is_whole || inside.is_some() {
            whole.insert(name);
        }
        namesakes.entry(last_part(name)).or_default().insert(name);
    }
    let mut fuller = HashMap::new();
    for file in files {
        let name = file.name.as_str();
        if let Some(inside) = from_root(name).filter(|inside| !inside.is_empty()) {
            fuller.insert(name, inside);
        } else if !whole.contains(name) {
            let mut longer: Vec<&str> =
                namesakes[last_part(name)].iter().copied().filter(|other| ends_in(other, name)).collect();
            if longer.iter().any(|other| whole.contains(other)) {
                longer.retain(|other| whole.contains(other));
            }
            let is_short_for = |longest: &&str| {
                longer
                    .iter()
                    .all(|other| other == longest || (ends_in(longest, other) && !whole.contains(other)))
            };
            let longest = longer.iter().copied().max_by_key(|other| other.len()).filter(is_short_for);
            fuller.extend(longest.map(|longest| (name, longest)));
        }
    }
    fuller
}

fn last_part(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}

/// Whether `end` is the last parts of `path`, and not all of them.
pub fn ends_in(path: &str, end: &str) -> bool {
    path.strip_suffix(end).is_some_and(|start| start.ends_with('/'))
}

#[cfg(test)]
mod tests {
    use super::super::entity::EntityKind;
    use super::*;

    #[test]
    fn a_name_joins_the_one_file_that_it_can_mean() {
        let whole =
            ["src/main.rs", "readme.md", "docs/readme.md", "a/mod.rs", "b/mod.rs"].map(Entity::whole_path);
        let mentioned =
            ["main.rs", "/code/shop/src/main.rs", "mod.rs", "cart.py", "app/cart.py", "x/app/cart.py"]
                .map(|name| Entity::new(EntityKind::File, name));
        let files: Vec<&Entity> = whole.iter().chain(&mentioned).collect();
        let expected = [
            ("main.rs", "src/main.rs"),
            ("/code/shop/src/main.rs", "src/main.rs"),
            ("cart.py", "x/app/cart.py"),
            ("app/cart.py", "x/app/cart.py"),
        ];
        assert_eq!(fuller_names(&files, &["/code/".into(), "/code/shop/".into()]), expected.into());
    }
}
