//! ACL, as far as it goes with one user who may do everything.

use crate::prelude::*;
use crate::table::{Handler, TABLE};

pub(super) const COMMANDS: &[Command] = &[
    Command::container("acl", "Describes the one user, and the categories of commands."),
    open("acl|whoami", 2, whoami).doc("", "Returns this connection's user."),
    open("acl|cat", -2, cat).doc("[category]", "Returns the categories, or the commands in one."),
    open("acl|genpass", -2, genpass).doc("[bits]", "Returns a random password."),
    Command::new("acl|users", 2, users).admin().doc("", "Returns the names of the users."),
];

const USER: &str = "default";
const DEFAULT_PASSWORD_BITS: i64 = 256;
const MAX_PASSWORD_BITS: i64 = 4096;

/// A subcommand that is not for administrators only.
const fn open(name: &'static str, arity: i32, run: Handler) -> Command {
    Command::new(name, arity, run).flags(Flags::NOSCRIPT)
}

fn whoami(cx: &mut Context<'_>, _: Args<'_>) -> Outcome {
    cx.out.bulk(USER);
    Ok(())
}

fn users(cx: &mut Context<'_>, _: Args<'_>) -> Outcome {
    cx.out.bulks([USER]);
    Ok(())
}

fn cat(cx: &mut Context<'_>, args: Args<'_>) -> Outcome {
    let names: Vec<_> = match args[2..] {
        [] => Acl::all().iter_names().map(|(name, _)| name.to_lowercase()).collect(),
        [name] => {
            let category = Acl::named(name)
                .ok_or_else(|| Error::quoting("ERR Unknown category '", name, "'"))?;
            let members = TABLE.all().iter().filter(|command| command.acl.contains(category));
            members.map(|command| command.name.to_owned()).collect()
        }
        _ => return Err(Error::bad_subcommand(args)),
    };
    cx.out.bulks(names);
    Ok(())
}

fn genpass(cx: &mut Context<'_>, args: Args<'_>) -> Outcome {
    let bits = match args[2..] {
        [] => DEFAULT_PASSWORD_BITS,
        [bits] => text::int(bits)?,
        _ => return Err(Error::bad_subcommand(args)),
    };
    if !(1..=MAX_PASSWORD_BITS).contains(&bits) {
        return Err(Error::from(format!(
            "ERR ACL GENPASS argument must be the number of bits for the output password, \
             a positive number up to {MAX_PASSWORD_BITS}"
        )));
    }
    let digits = (bits as usize).div_ceil(4);
    let mut bytes = vec![0; digits.div_ceil(2)];
    getrandom::fill(&mut bytes).map_err(|error| format!("ERR no random numbers: {error}"))?;
    cx.out.bulk(&hex::encode(bytes)[..digits]);
    Ok(())
}
