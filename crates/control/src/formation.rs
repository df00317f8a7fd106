//! What a node does when it finds no leader: a pure function of who answered its greetings.
//!
//! A Raft group is founded by one node, the founder, which then admits the other voters. Each node
//! *backs* the lowest ID among itself and its seeds, once all of them answer, and a node founds
//! only when it and all its seeds back it. So nodes that share a seed never found two groups.
//!
//! The same rule revives a cluster whose Raft can never commit again, because other nodes now
//! answer at the addresses of a majority of its voters. The founder then starts the next
//! generation from the newest map that any member holds. Voters that are merely silent may be on
//! the far side of a partition, and are waited for.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use crate::raft::RaftGroup;
use crate::{Addresses, ClusterId, ClusterMap, NodeId, Shape};

/// An only seed has no other seed to tell it that it once had a cluster. It waits this long for
/// that cluster's nodes to call before it founds one.
const ONLY_SEED_DELAY: Duration = Duration::from_secs(3);

/// What a node says about itself.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Greeting {
    pub id: NodeId,
    pub addresses: Addresses,
    pub shape: Shape,
    pub seeds: Vec<String>,
    pub cluster_id: Option<ClusterId>,
}

/// A node's answer to a greeting.
#[derive(Clone, Debug)]
pub(crate) struct Answer {
    pub greeting: Greeting,
    pub map: Option<ClusterMap>,
    pub leads: bool,
    /// Whether it can never gather the majorities that its own log asks for.
    pub stranded: bool,
    pub backs: Option<NodeId>,
    pub voter_addresses: Vec<String>,
}

impl Answer {
    /// Whether the node leads the Raft group that committed `map`.
    pub fn leads(&self, map: &ClusterMap) -> bool {
        self.leads && self.is_in(map)
    }

    fn is_in(&self, map: &ClusterMap) -> bool {
        self.map.as_ref().map(RaftGroup::of) == Some(RaftGroup::of(map))
    }
}

/// The answer from each address that was greeted, or why there was none.
#[derive(Debug, Default)]
pub(crate) struct Survey(pub BTreeMap<String, Result<Answer, String>>);

/// What a node without a leader should do.
#[derive(Debug, PartialEq, Eq)]
pub(crate) enum Decision {
    /// Nothing yet, for this reason.
    Wait(String),
    /// Found a cluster of these nodes.
    Found(Vec<(NodeId, Addresses)>),
    /// Greet every member, because one may hold a newer map.
    AskEveryone,
    /// Found the next generation of its cluster.
    Revive,
    /// Leave its dead cluster for the one that its seeds are in.
    Switch(Box<ClusterMap>),
}

impl Survey {
    pub fn answers(&self) -> impl Iterator<Item = &Answer> {
        self.0.values().flatten()
    }

    /// The newest map of the given cluster. With none given, a cluster with a leader comes first.
    pub fn newest_map(&self, cluster_id: Option<ClusterId>) -> Option<&ClusterMap> {
        let maps = self.answers().filter_map(|answer| Some((answer.map.as_ref()?, answer.leads)));
        maps.filter(|(map, _)| cluster_id.is_none_or(|id| id == map.cluster_id))
            .max_by_key(|(map, leads)| {
                (*leads && cluster_id.is_none(), map.generation, map.version)
            })
            .map(|(map, _)| map)
    }

    /// The node that `me` wants as the founder.
    pub fn backed_by(&self, me: &Greeting) -> Option<NodeId> {
        let seeds = self.seeds(me).ok()?;
        seeds.iter().map(|seed| seed.greeting.id).chain([me.id]).min()
    }

    /// Decides for a node that knows no cluster. `contacts` are the nodes that it has met lately.
    pub fn decide_new(&self, me: &Greeting, contacts: &[Greeting], uptime: Duration) -> Decision {
        self.founding_nodes(me, contacts, uptime).map_or_else(Decision::Wait, Decision::Found)
    }

    /// Decides for a node that holds `map`, and may itself be `stranded`.
    pub fn decide_known(&self, me: &Greeting, map: &ClusterMap, stranded: bool) -> Decision {
        if !self.proves_dead(me, map, stranded) {
            return Decision::Wait("waiting for a majority of the control plane's voters".into());
        }
        let seeds = match self.seeds(me) {
            Ok(seeds) => seeds,
            Err(reason) => return Decision::Wait(reason),
        };
        let mut seed_maps = seeds.iter().filter_map(|seed| seed.map.as_ref());
        if let Some(other) = seed_maps.find(|other| other.cluster_id != map.cluster_id) {
            Decision::Switch(Box::new(other.clone()))
        } else if let Err(reason) = self.chosen(me, &seeds) {
            Decision::Wait(reason)
        } else if map.members.values().all(|member| self.0.contains_key(&member.addresses.grpc())) {
            Decision::Revive
        } else {
            Decision::AskEveryone
        }
    }

    fn seeds(&self, me: &Greeting) -> Result<Vec<&Answer>, String> {
        let answer = |seed: &String| match self.0.get(seed) {
            Some(Ok(answer)) => Ok(answer),
            Some(Err(failure)) => Err(format!("waiting for the seed {seed}: {failure}")),
            None => Err(format!("waiting for the seed {seed}")),
        };
        me.seeds.iter().map(answer).collect()
    }

    fn chosen(&self, me: &Greeting, seeds: &[&Answer]) -> Result<(), String> {
        let backs_me = |seed: &&Answer| seed.greeting.id == me.id || seed.backs == Some(me.id);
        if self.backed_by(me) == Some(me.id) && seeds.iter().all(backs_me) {
            return Ok(());
        }
        Err("waiting for the seeds to agree on a founder; all nodes need the same --seeds".into())
    }

    fn founding_nodes(
        &self,
        me: &Greeting,
        contacts: &[Greeting],
        uptime: Duration,
    ) -> Result<Vec<(NodeId, Addresses)>, String> {
        let mut others = self.answers().map(|answer| &answer.greeting);
        if let Some(other) = others.find(|other| other.shape != me.shape) {
            let (seed, theirs, ours) = (other.addresses.grpc(), other.shape, me.shape);
            return Err(format!("the seed {seed} has {theirs}, but this node has {ours}"));
        }
        let seeds = self.seeds(me)?;
        let fits = |other: &&Greeting| {
            other.id != me.id
                && !other.addresses.same_grpc(&me.addresses)
                && other.cluster_id.is_none()
                && other.shape == me.shape
        };
        let mut nodes: Vec<_> = contacts.iter().filter(fits).chain([me]).collect();
        if nodes.len() < me.shape.nodes() {
            return Err(format!(
                "waiting for nodes: {} of {} are here",
                nodes.len(),
                me.shape.nodes()
            ));
        }
        self.chosen(me, &seeds)?;
        let only_seed = !seeds.is_empty() && seeds.iter().all(|seed| seed.greeting.id == me.id);
        if only_seed && uptime < ONLY_SEED_DELAY {
            return Err("waiting to hear whether the cluster exists already".into());
        }
        // Seeds become primaries before other nodes do, and slots follow the order of addresses.
        let is_seed = |id| seeds.iter().any(|seed| seed.greeting.id == id);
        nodes.sort_by_key(|node| (!is_seed(node.id), &node.addresses));
        Ok(nodes.into_iter().map(|node| (node.id, node.addresses.clone())).collect())
    }

    /// Whether the Raft group of `map` can never commit again. The map does not show a change of
    /// voters that could not be committed, so the voters are asked too.
    fn proves_dead(&self, me: &Greeting, map: &ClusterMap, stranded: bool) -> bool {
        let says_stranded = |id| {
            self.answers()
                .any(|answer| answer.greeting.id == id && answer.stranded && answer.is_in(map))
        };
        let cannot_lead =
            |id| if id == me.id { stranded } else { says_stranded(id) || self.is_gone(id, map) };
        self.rules_out(&map.voter_sets, me, map) || map.voters().into_iter().all(cannot_lead)
    }

    /// Whether so many of one of these sets are gone that it has no majority left.
    pub fn rules_out(
        &self,
        voter_sets: &[BTreeSet<NodeId>],
        me: &Greeting,
        map: &ClusterMap,
    ) -> bool {
        let gone = |id: &&NodeId| **id != me.id && self.is_gone(**id, map);
        let lost = |voters: &BTreeSet<_>| 2 * voters.iter().filter(gone).count() >= voters.len();
        voter_sets.iter().any(|voters| !voters.is_empty() && lost(voters))
    }

    fn is_gone(&self, id: NodeId, map: &ClusterMap) -> bool {
        let stranger_at = |addresses: &Addresses| {
            let answer = self.0.get(&addresses.grpc()).and_then(|answer| answer.as_ref().ok());
            answer.is_some_and(|answer| !map.members.contains_key(&answer.greeting.id))
        };
        // A voter that is no longer a member has been replaced on the same evidence.
        self.answers().all(|answer| answer.greeting.id != id)
            && map.members.get(&id).is_none_or(|member| stranger_at(&member.addresses))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::fixtures::{addresses, greeting, id, ids, map};

    const LONG: Duration = Duration::from_secs(60);

    /// Each triple is an address, the node that answers there, and the node that it backs.
    fn survey(answers: &[(u64, u64, u64)]) -> Survey {
        let answer = |&(at, node, backs): &(u64, u64, u64)| {
            let greeting = Greeting { id: id(node), ..greeting(at) };
            let (backs, voter_addresses) = (Some(id(backs)), Vec::new());
            let answer = Answer {
                greeting,
                map: None,
                leads: false,
                stranded: false,
                backs,
                voter_addresses,
            };
            (addresses(at).grpc(), Ok(answer))
        };
        Survey(answers.iter().map(answer).collect())
    }

    fn answer_at(survey: &mut Survey, at: u64) -> &mut Answer {
        survey.0.get_mut(&addresses(at).grpc()).unwrap().as_mut().unwrap()
    }

    fn found(nodes: &[u64]) -> Decision {
        Decision::Found(nodes.iter().map(|&node| (id(node), addresses(node))).collect())
    }

    #[track_caller]
    fn assert_waits(decision: Decision, reason: &str) {
        assert!(matches!(&decision, Decision::Wait(why) if why.contains(reason)), "{decision:?}");
    }

    #[test]
    fn only_the_node_that_every_seed_backs_founds() {
        let contacts = [0, 3, 2, 1].map(greeting);
        let decide = |node, answers| survey(answers).decide_new(&greeting(node), &contacts, LONG);
        let agreed = [(1, 1, 1), (2, 2, 1), (3, 3, 1)];
        assert_eq!(decide(1, &agreed), found(&[1, 2, 3, 0]));
        assert_waits(decide(2, &agreed), "agree on a founder");
        assert_waits(decide(0, &agreed), "agree on a founder");
        assert_waits(decide(1, &[(1, 1, 1), (2, 2, 1), (3, 3, 3)]), "agree on a founder");
        assert_waits(decide(1, &agreed[..2]), "the seed node-3:8379");
    }

    #[test]
    fn other_flags_at_a_seed_are_named() {
        let mut survey = survey(&[(1, 1, 1), (2, 2, 1)]);
        answer_at(&mut survey, 2).greeting.shape.primaries = 4;
        assert_waits(
            survey.decide_new(&greeting(1), &[], LONG),
            "node-2:8379 has --primaries 4 --replicas 0, but this node has --primaries 3",
        );
    }

    #[test]
    fn an_only_seed_needs_time_and_enough_new_nodes() {
        let me = Greeting { seeds: vec![addresses(1).grpc()], ..greeting(1) };
        let decide = |contacts, uptime| survey(&[(1, 1, 1)]).decide_new(&me, contacts, uptime);
        let new = [2, 3].map(greeting);
        let taken = [greeting(2), Greeting { cluster_id: Some(id(100)), ..greeting(3) }];
        assert_eq!(decide(&new, LONG), found(&[1, 2, 3]));
        assert_waits(decide(&new, Duration::ZERO), "exists already");
        assert_waits(decide(&taken, LONG), "2 of 3");
    }

    #[test]
    fn a_cluster_is_revived_only_when_most_voters_are_shown_to_be_gone() {
        let decide =
            |nodes, answers| survey(answers).decide_known(&greeting(1), &map(3, nodes), false);
        let two_gone = [(1, 1, 1), (2, 12, 1), (3, 13, 1)];
        assert_eq!(decide(3, &two_gone), Decision::Revive);
        assert_eq!(decide(4, &two_gone), Decision::AskEveryone);
        assert_waits(decide(3, &[(1, 1, 1)]), "majority");
        assert_waits(decide(3, &[(1, 1, 1), (2, 12, 1)]), "majority");
        assert_waits(decide(3, &[(1, 1, 1), (2, 3, 1), (3, 2, 1)]), "majority");
        assert_waits(decide(3, &[(1, 1, 1), (2, 12, 1), (3, 13, 1), (9, 3, 1)]), "majority");
        assert_waits(decide(3, &[(1, 1, 1), (2, 12, 1), (3, 0, 0)]), "agree on a founder");
    }

    #[test]
    fn a_change_of_voters_that_can_never_commit_counts_as_dead() {
        let map = map(3, 3).next_generation(id(3));
        let mut survey = survey(&[(1, 0, 0), (2, 12, 0), (3, 3, 0)]);
        let newcomer = Greeting { id: id(0), ..greeting(1) };
        answer_at(&mut survey, 3).map = Some(map.clone());
        assert_waits(survey.decide_known(&newcomer, &map, false), "majority");

        assert!(!survey.rules_out(&map.voter_sets, &greeting(3), &map));
        assert!(survey.rules_out(&[ids(&[3]), ids(&[1, 2, 3])], &greeting(3), &map));
        answer_at(&mut survey, 3).stranded = true;
        assert_eq!(survey.decide_known(&newcomer, &map, false), Decision::Revive);
    }

    #[test]
    fn only_a_dead_cluster_is_left_for_that_of_the_seeds() {
        let other = ClusterMap { cluster_id: id(200), ..map(3, 3) };
        let decide = |answers| {
            let mut survey = survey(answers);
            answer_at(&mut survey, 1).map = Some(other.clone());
            survey.decide_known(&greeting(4), &map(3, 4), false)
        };
        let all_gone = [(1, 11, 11), (2, 12, 11), (3, 13, 11)];
        assert_eq!(decide(&all_gone), Decision::Switch(Box::new(other.clone())));
        assert_waits(decide(&[(1, 11, 2), (2, 2, 2), (3, 3, 2)]), "majority");
    }
}
