//! The keys in a slot.

use hotslot_store::{SLOTS, slot_of};

use super::check_cluster_port;
use crate::prelude::*;

pub(super) const COMMANDS: &[Command] = &[
    Command::new("cluster|keyslot", 3, keyslot).doc("key", "Returns the slot of a key."),
    Command::new("cluster|countkeysinslot", 3, countkeysinslot)
        .scope(Scope::Node)
        .doc("slot", "Counts the keys in a slot."),
    Command::new("cluster|getkeysinslot", 4, getkeysinslot)
        .scope(Scope::Node)
        .doc("slot count", "Returns some of the keys in a slot."),
];

fn slot(number: i64) -> Option<u16> {
    u16::try_from(number).ok().filter(|&slot| slot < SLOTS)
}

fn keyslot(cx: &mut Context<'_>, args: Args<'_>) -> Outcome {
    check_cluster_port(cx)?;
    cx.out.int(slot_of(args[2]).into());
    Ok(())
}

fn countkeysinslot(cx: &mut Context<'_>, args: Args<'_>) -> Outcome {
    check_cluster_port(cx)?;
    let slot = slot(text::int(args[2])?).ok_or(Error::new("ERR Invalid slot"))?;
    cx.out.count(cx.keyspace.count_in_slot(slot));
    Ok(())
}

fn getkeysinslot(cx: &mut Context<'_>, args: Args<'_>) -> Outcome {
    check_cluster_port(cx)?;
    let (slot, count) = (slot(text::int(args[2])?), usize::try_from(text::int(args[3])?).ok());
    let (slot, count) = slot.zip(count).ok_or(Error::new("ERR Invalid slot or number of keys"))?;
    let (mark, mut written) = (cx.out.mark(), 0);
    cx.keyspace.scan_slot(slot, count, |entry| {
        if written < count {
            cx.out.bulk(entry.key());
            written += 1;
        }
    });
    cx.out.insert(mark, |out| out.array(written));
    Ok(())
}
