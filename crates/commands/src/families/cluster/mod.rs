//! The Redis Cluster protocol, as far as clients use it. The control plane does the rest.

mod describe;
mod slots;
#[cfg(test)]
mod tests;

use crate::engine::Port;
use crate::prelude::*;

pub(super) const FAMILY: Family = Family {
    group: "cluster",
    acl: Acl::empty(),
    commands: &[COMMANDS, describe::COMMANDS, slots::COMMANDS],
};

const COMMANDS: &[Command] = &[
    Command::container("cluster", "Describes the cluster."),
    accepted("readonly", "Allows reads from a replica. A primary serves its own slots either way."),
    accepted("readwrite", "Undoes READONLY."),
    accepted("asking", "Is accepted, though no node ever answers ASK."),
    by_hand("cluster|addslots"),
    by_hand("cluster|addslotsrange"),
    by_hand("cluster|bumpepoch"),
    by_hand("cluster|delslots"),
    by_hand("cluster|delslotsrange"),
    by_hand("cluster|failover"),
    by_hand("cluster|flushslots"),
    by_hand("cluster|forget"),
    by_hand("cluster|meet"),
    by_hand("cluster|replicate"),
    by_hand("cluster|reset"),
    by_hand("cluster|set-config-epoch"),
    by_hand("cluster|setslot"),
    by_hand("failover"),
    by_hand("replicaof"),
    by_hand("slaveof"),
];

/// The plain port looks like a standalone server, by which clients know not to route.
fn check_cluster_port(cx: &Context<'_>) -> Outcome {
    if cx.session.client.port != Port::Plain {
        return Ok(());
    }
    Err(Error::from(format!(
        "ERR This instance has cluster support disabled on this port; cluster clients use port {}",
        cx.settings.cluster_port()
    )))
}

const fn accepted(name: &'static str, summary: &'static str) -> Command {
    let accept = |cx: &mut Context<'_>, _: Args<'_>| {
        cx.out.ok();
        Ok(())
    };
    Command::new(name, 1, accept).fast().acl(Acl::CONNECTION).doc("", summary)
}

/// A command that would edit the topology by hand.
const fn by_hand(name: &'static str) -> Command {
    const REFUSAL: Error = Error::new(
        "ERR the control plane manages the topology: nodes join with 'hotslot serve --seeds', \
         and 'hotslot ctl status' shows the result",
    );
    Command::new(name, -1, |_, _| Err(REFUSAL))
        .admin()
        .doc("", "Is refused, since the control plane manages the topology.")
}
