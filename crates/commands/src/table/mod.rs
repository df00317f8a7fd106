//! The table of all commands, and the lookup by name.

mod command;
mod keys;
#[cfg(test)]
mod listing;
mod spread;

use std::sync::LazyLock;

pub(crate) use command::{Acl, Args, Command, Family, Flags, Handler, Scope};
pub(crate) use keys::{KeyUse, Keys, Place};
pub(crate) use spread::{Merge, Spread};

use crate::engine::Context;
use crate::error::{Error, Outcome};
use crate::families::FAMILIES;

/// Sparse enough that nearly every name is found at the first try.
const INDEX_SLOTS: usize = 4096;

/// How much of an unknown command its error repeats.
const QUOTED_BYTES: usize = 128;

pub(crate) static TABLE: LazyLock<Table> = LazyLock::new(Table::build);

pub(crate) struct Table {
    /// By name, so each container is followed by its subcommands.
    commands: Vec<Command>,
    /// Open addressing over the top-level commands.
    index: Box<[Option<u16>; INDEX_SLOTS]>,
}

impl Table {
    /// Every command and subcommand, by id.
    pub fn all(&self) -> &[Command] {
        &self.commands
    }

    /// The top-level command `name`, in any letter case.
    #[inline(always)]
    pub fn named(&self, name: &[u8]) -> Option<&Command> {
        let signature = signature(name)?;
        let mut slot = index_slot(signature);
        loop {
            let command = &self.commands[usize::from(self.index[slot]?)];
            let is_short_match = command.signature == signature && command.name.len() == name.len();
            if is_short_match || is_name(command.name, name) {
                return Some(command);
            }
            slot = (slot + 1) % INDEX_SLOTS;
        }
    }

    /// The subcommands of a container, each with its own part of the name.
    pub fn subcommands(&self, container: &Command) -> impl Iterator<Item = (&str, &Command)> {
        let prefix = container.name;
        self.commands[container.id + 1..].iter().map_while(move |command| {
            Some((command.name.strip_prefix(prefix)?.strip_prefix('|')?, command))
        })
    }

    /// The command or subcommand that `args` name, whatever their number.
    #[inline(always)]
    pub fn find(&self, args: &[&[u8]]) -> Option<&Command> {
        match (self.named(args.first()?)?, args.get(1)) {
            (container, Some(name)) if container.is_container => {
                let mut subcommands = self.subcommands(container);
                subcommands.find(|(own, _)| is_name(own, name)).map(|(_, command)| command)
            }
            (command, _) => Some(command),
        }
    }

    /// The error for `args`, of which [`Self::find`] made nothing.
    #[cold]
    pub fn unknown(&self, args: &[&[u8]]) -> Error {
        // Redis quotes C strings, which end at a zero byte.
        let clip = |arg: &[u8], most: usize| -> Vec<u8> {
            arg.iter().copied().take_while(|&byte| byte != 0).take(most).collect()
        };
        if let Some(container) = self.named(args[0]) {
            let advice = format!("'. Try {} HELP.", container.name.to_uppercase());
            return Error::quoting(
                "ERR unknown subcommand '",
                &clip(args[1], QUOTED_BYTES),
                &advice,
            );
        }
        let mut quoted = Vec::new();
        for arg in &args[1..] {
            let Some(room @ 1..) = QUOTED_BYTES.checked_sub(quoted.len()) else { break };
            quoted.extend([b"'", &clip(arg, room)[..], b"' "].concat());
        }
        let name = clip(args[0], QUOTED_BYTES);
        [b"ERR unknown command '", &name[..], b"', with args beginning with: ", &quoted]
            .concat()
            .into()
    }

    fn build() -> Self {
        let mut commands = Vec::new();
        for family in FAMILIES {
            let declared = family.commands.iter().copied().flatten();
            commands
                .extend(declared.map(|one| Command { group: family.group, ..one.acl(family.acl) }));
        }
        let names: Vec<_> = commands.iter().filter_map(|one| one.name.split_once('|')).collect();
        for command in &mut commands {
            command.is_container = names.iter().any(|(container, _)| *container == command.name);
        }
        let helps: Vec<_> = commands.iter().filter(|one| one.is_container).map(help_of).collect();
        commands.extend(helps);
        commands.sort_by(|a, b| a.name.split('|').cmp(b.name.split('|')));

        let mut index = Box::new([None; INDEX_SLOTS]);
        for (id, command) in commands.iter_mut().enumerate() {
            *command = Command { id, ..command.acl(command.implied_acl()) };
            command.has_one_key = matches!(
                command.keys,
                [Keys { place: Place::Range { first: 1, last: 1, .. }, .. }]
            );
            if !command.name.contains('|') {
                let signature =
                    signature(command.name.as_bytes()).expect("a name has three letters");
                if command.name.len() <= 8 && command.name.bytes().all(|it| it.is_ascii_lowercase())
                {
                    command.signature = signature;
                }
                let home = index_slot(signature);
                let mut slots = (home..INDEX_SLOTS).chain(0..home);
                let free = slots.find(|&slot| index[slot].is_none()).expect("the index is sparse");
                index[free] = Some(id as u16);
            }
        }
        Self { commands, index }
    }
}

/// The first and last four letters of a name, or all three, in lower case.
#[inline(always)]
fn signature(name: &[u8]) -> Option<u64> {
    let (first, last) = match *name {
        [a, b, c] => ([a, b, c, 0], [0; 4]),
        _ => (*name.first_chunk()?, *name.last_chunk()?),
    };
    let letters = u64::from(u32::from_le_bytes(first)) << 32 | u64::from(u32::from_le_bytes(last));
    Some(letters | 0x2020_2020_2020_2020)
}

#[inline(always)]
fn index_slot(signature: u64) -> usize {
    (signature.wrapping_mul(0x9E37_79B9_7F4A_7C15) >> (u64::BITS - INDEX_SLOTS.ilog2())) as usize
}

#[inline]
fn is_name(lower_case: &str, name: &[u8]) -> bool {
    lower_case.len() == name.len()
        && lower_case.bytes().zip(name).all(|(ours, theirs)| ours == theirs.to_ascii_lowercase())
}

fn help_of(container: &Command) -> Command {
    let name = format!("{}|help", container.name).leak();
    let help = Command::new(name, 2, help).acl(container.acl).doc("", "Lists the subcommands.");
    Command { group: container.group, ..help }
}

fn help(cx: &mut Context<'_>, args: Args<'_>) -> Outcome {
    let container = TABLE.named(args[0]).ok_or(Error::SYNTAX)?;
    let name = container.name.to_uppercase();
    let mut lines =
        vec![format!("{name} <subcommand> [<arg> [value] [opt] ...]. Subcommands are:")];
    for (name, command) in TABLE.subcommands(container) {
        lines.push(format!("{} {}", name.to_uppercase(), command.syntax).trim_end().to_owned());
        lines.push(format!("    {}", command.summary));
    }
    cx.out.array(lines.len());
    lines.iter().for_each(|line| cx.out.simple(line));
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_command_is_documented_and_found_by_its_name() {
        for command in TABLE.all() {
            let name = command.name.to_uppercase();
            let args: Vec<_> = name.split('|').map(str::as_bytes).collect();
            assert_eq!(TABLE.find(&args).map(|found| found.id), Some(command.id), "{name}");
            assert!(command.summary.ends_with('.'), "{name} needs a summary");
        }
    }
}
