//! The topology, in each of the forms that clients read.

use std::fmt::Write;
use std::ops::RangeInclusive;

use hotslot_store::SLOTS;

use super::check_cluster_port;
use crate::engine::Peer;
use crate::prelude::*;

pub(super) const COMMANDS: &[Command] = &[
    Command::new("cluster|slots", 2, slots).doc("", "Returns each run of slots with its node."),
    Command::new("cluster|shards", 2, shards).doc("", "Returns each group with its slots."),
    Command::new("cluster|nodes", 2, nodes).doc("", "Returns a line for each node."),
    Command::new("cluster|info", 2, info).doc("", "Returns the state of the cluster."),
    Command::new("cluster|myid", 2, myid).doc("", "Returns this node's ID."),
    Command::new("cluster|myshardid", 2, myshardid).doc("", "Returns the ID of this node's group."),
    Command::new("cluster|replicas", 3, replicas)
        .flags(Flags::ADMIN)
        .doc("node-id", "Returns a primary's replicas, of which there are none."),
    Command::new("cluster|slaves", 3, replicas)
        .flags(Flags::ADMIN)
        .doc("node-id", "Is the same as REPLICAS."),
    Command::new("cluster|links", 2, links)
        .doc("", "Returns no links, since there is no cluster bus."),
];

/// A spare is no primary of anything, and clients that are told of one send it commands.
fn primaries<'a>(cx: &Context<'a>) -> impl Iterator<Item = &'a Peer> + use<'a> {
    cx.topology.peers.iter().filter(|peer| !peer.slots.is_empty())
}

fn slots(cx: &mut Context<'_>, _: Args<'_>) -> Outcome {
    check_cluster_port(cx)?;
    let runs = primaries(cx).flat_map(|peer| peer.slots.iter().map(move |run| (run, peer)));
    let mut runs: Vec<_> = runs.collect();
    runs.sort_by_key(|(run, _)| run.start());
    cx.out.array(runs.len());
    for (run, peer) in runs {
        let endpoint = peer.endpoint(cx.session.client.port);
        cx.out.array(3);
        write_run(cx.out, run);
        cx.out.array(4);
        cx.out.bulk(&endpoint.host);
        cx.out.int(endpoint.port.into());
        cx.out.bulk(&peer.id);
        cx.out.map(0);
    }
    Ok(())
}

fn write_run(out: &mut Reply, run: &RangeInclusive<u16>) {
    out.int((*run.start()).into());
    out.int((*run.end()).into());
}

fn shards(cx: &mut Context<'_>, _: Args<'_>) -> Outcome {
    check_cluster_port(cx)?;
    cx.out.array(primaries(cx).count());
    for peer in primaries(cx) {
        let (out, endpoint) = (&mut *cx.out, peer.endpoint(cx.session.client.port));
        out.map(2);
        out.bulk("slots");
        out.array(peer.slots.len() * 2);
        peer.slots.iter().for_each(|run| write_run(out, run));
        out.bulk("nodes");
        out.array(1);
        out.map(7);
        ["id", &peer.id, "port"].iter().for_each(|word| out.bulk(word));
        out.int(endpoint.port.into());
        let host = &endpoint.host;
        let words = ["ip", host, "endpoint", host, "role", "master", "replication-offset"];
        words.iter().for_each(|word| out.bulk(word));
        out.int(0);
        out.bulk("health");
        out.bulk(if peer.is_up { "online" } else { "fail" });
    }
    Ok(())
}

fn nodes(cx: &mut Context<'_>, _: Args<'_>) -> Outcome {
    check_cluster_port(cx)?;
    let is_me = |peer: &Peer| peer.id == cx.topology.my_id;
    let mut text = String::new();
    for peer in cx.topology.peers.iter().filter(|peer| is_me(peer) || !peer.slots.is_empty()) {
        let Peer { id, grpc_port, epoch, .. } = peer;
        let endpoint = peer.endpoint(cx.session.client.port);
        let (flags, link) = match (is_me(peer), peer.is_up) {
            (true, _) => ("myself,master", "connected"),
            (false, true) => ("master", "connected"),
            (false, false) => ("master,fail", "disconnected"),
        };
        let _ = write!(text, "{id} {endpoint}@{grpc_port} {flags} - 0 0 {epoch} {link}");
        for run in &peer.slots {
            let _ = match run.len() {
                1 => write!(text, " {}", run.start()),
                _ => write!(text, " {}-{}", run.start(), run.end()),
            };
        }
        text.push('\n');
    }
    cx.out.verbatim(b"txt", text);
    Ok(())
}

fn info(cx: &mut Context<'_>, _: Args<'_>) -> Outcome {
    check_cluster_port(cx)?;
    let slots_where = |is_up: bool| -> u64 {
        let runs = primaries(cx).filter(|peer| peer.is_up == is_up).flat_map(|peer| &peer.slots);
        runs.map(|run| run.len() as u64).sum()
    };
    let (ok, failed) = (slots_where(true), slots_where(false));
    let me = primaries(cx).find(|peer| peer.id == cx.topology.my_id);
    // Healthy groups serve whatever befalls the others, and some clients give up on "fail".
    let state = if ok + failed == SLOTS.into() { "ok" } else { "fail" };
    let mut text = format!("cluster_state:{state}\r\n");
    for (name, value) in [
        ("slots_assigned", ok + failed),
        ("slots_ok", ok),
        ("slots_pfail", 0),
        ("slots_fail", failed),
        ("known_nodes", cx.topology.peers.len() as u64),
        ("size", primaries(cx).count() as u64),
        ("current_epoch", primaries(cx).map(|peer| peer.epoch).max().unwrap_or(0)),
        ("my_epoch", me.map_or(0, |me| me.epoch)),
    ] {
        let _ = write!(text, "cluster_{name}:{value}\r\n");
    }
    cx.out.verbatim(b"txt", text);
    Ok(())
}

fn myid(cx: &mut Context<'_>, _: Args<'_>) -> Outcome {
    check_cluster_port(cx)?;
    cx.out.bulk(&cx.topology.my_id);
    Ok(())
}

fn myshardid(cx: &mut Context<'_>, _: Args<'_>) -> Outcome {
    check_cluster_port(cx)?;
    let me = cx.topology.peers.iter().find(|peer| peer.id == cx.topology.my_id);
    let group = me.and_then(|me| me.group).ok_or(Error::new("ERR this node is in no shard"))?;
    cx.out.bulk(format!("{group:040x}"));
    Ok(())
}

fn replicas(cx: &mut Context<'_>, args: Args<'_>) -> Outcome {
    check_cluster_port(cx)?;
    if !cx.topology.peers.iter().any(|peer| peer.id.as_bytes() == args[2]) {
        return Err(Error::quoting("ERR Unknown node ", args[2], ""));
    }
    cx.out.array(0);
    Ok(())
}

fn links(cx: &mut Context<'_>, _: Args<'_>) -> Outcome {
    check_cluster_port(cx)?;
    cx.out.array(0);
    Ok(())
}
