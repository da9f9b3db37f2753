//! `completions` and `man`, and the examples in `--help`.

use anyhow::Result;
use clap::Command;
use clap_complete::Shell;

use super::print;

const EXAMPLES: &str = include_str!("../../rules/examples.txt");

fn examples(name: &str) -> Option<String> {
    let lines = crate::text::rule_section_lines(EXAMPLES, name).map(|line| format!("\n  {line}"));
    Some(lines.collect::<String>()).filter(|lines| !lines.is_empty()).map(|lines| format!("Examples:{lines}"))
}

pub fn with_examples(tree: Command) -> Command {
    let add = |command: Command| match examples(command.get_name()) {
        Some(text) => command.after_help(text),
        None => command,
    };
    add(tree).mut_subcommands(add)
}

pub fn completions(mut tree: Command, shell: Shell) -> Result<()> {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut tree, "pmb", &mut script);
    print::text(&String::from_utf8_lossy(&script))
}

/// One page, with a section for each command.
pub fn man(mut tree: Command) -> Result<()> {
    let (mut page, man) = (Vec::new(), clap_mangen::Man::new(tree.clone()));
    man.render_title(&mut page)?;
    man.render_name_section(&mut page)?;
    man.render_synopsis_section(&mut page)?;
    man.render_options_section(&mut page)?;
    let mut commands = clap_mangen::roff::Roff::new();
    commands.control("SH", ["COMMANDS"]);
    for command in tree.get_subcommands_mut().filter(|command| !command.is_hide_set()) {
        commands.control("SS", [&*format!("pmb {}", command.get_name())]).control("nf", []);
        commands.text([clap_mangen::roff::roman(command.render_long_help().to_string())]).control("fi", []);
    }
    print::text(&format!("{}{}", String::from_utf8_lossy(&page), commands.to_roff()))
}
