//! SLOWLOG: the commands that took long.

use crate::prelude::*;

pub(super) const COMMANDS: &[Command] = &[
    Command::container("slowlog", "Shows the commands that took long."),
    Command::new("slowlog|get", -2, get)
        .flags(Flags::ADMIN)
        .spread(Spread::Nodes, Merge::Join)
        .doc("[count]", "Returns the newest entries, or all for -1."),
    Command::new("slowlog|len", 2, len)
        .flags(Flags::ADMIN)
        .spread(Spread::Nodes, Merge::Sum)
        .doc("", "Counts the entries."),
    Command::new("slowlog|reset", 2, reset)
        .flags(Flags::ADMIN)
        .spread(Spread::Nodes, Merge::AllOk)
        .doc("", "Empties the slow log."),
];

fn get(cx: &mut Context<'_>, args: Args<'_>) -> Outcome {
    const BAD_COUNT: Error = Error::new("ERR count should be greater than or equal to -1");
    let count = match args {
        [_, _] => 10,
        [_, _, count] => text::int_in(count, -1..=i64::MAX).map_err(|_| BAD_COUNT)? as usize,
        _ => return Err(cx.arity_error()),
    };
    let (out, records) = (&mut *cx.out, cx.server.slow.lock());
    out.array(records.log.len().min(count));
    for entry in records.log.iter().take(count) {
        out.array(6);
        [entry.id, entry.unix_s, entry.duration_us]
            .into_iter()
            .for_each(|number| out.int(number as i64));
        out.bulks(&entry.args);
        out.bulk(entry.address.to_string());
        out.bulk(&entry.client_name);
    }
    Ok(())
}

fn len(cx: &mut Context<'_>, _: Args<'_>) -> Outcome {
    cx.out.count(cx.server.slow.lock().log.len());
    Ok(())
}

fn reset(cx: &mut Context<'_>, _: Args<'_>) -> Outcome {
    cx.server.slow.lock().log.clear();
    cx.out.ok();
    Ok(())
}
