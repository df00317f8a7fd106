//! The leader's next step: a pure function of the map and of what the leader has observed.
//!
//! It keeps no plan. Each step is chosen afresh, so a new leader carries on where the last stopped.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use crate::map::Change;
use crate::{Addresses, ClusterMap, MAX_MEMBERS, Member, NodeId};

/// How often a node sends a heartbeat.
pub(crate) const HEARTBEAT_INTERVAL: Duration = Duration::from_millis(400);
/// After this silence, the leader asks who answers at the member's address.
pub(crate) const SUSPECT_AFTER: Duration = Duration::from_secs(1);
/// After this silence, a member is marked down.
pub(crate) const DOWN_AFTER: Duration = Duration::from_secs(3);
/// After this silence, a voter's seat goes to a member that is up.
const UNSEAT_AFTER: Duration = Duration::from_secs(10);
/// After this silence, a spare is dropped from the map.
const FORGET_AFTER: Duration = Duration::from_secs(600);

/// What the leader knows beyond the map.
#[derive(Debug, Default)]
pub(crate) struct Observed {
    pub leader: NodeId,
    /// How long it has been listening. No silence counts as longer.
    pub listened: Duration,
    /// The age of each node's last heartbeat, and the addresses in it.
    pub heartbeats: BTreeMap<NodeId, (Duration, Addresses)>,
    /// Who answered at the gRPC addresses of silent members.
    pub occupants: BTreeMap<String, NodeId>,
    /// Raft's learners, each with whether it has caught up.
    pub learners: BTreeMap<NodeId, bool>,
}

#[derive(Debug, PartialEq, Eq)]
pub(crate) enum Step {
    Change(Change),
    AddLearner(NodeId),
    RemoveLearner(NodeId),
    SetVoters(BTreeSet<NodeId>),
}

/// The next step towards the cluster that the map asks for, unless there is nothing to do yet.
pub(crate) fn next_step(map: &ClusterMap, observed: &Observed) -> Option<Step> {
    let heard = observed.heartbeats.iter().filter(|(_, (age, _))| *age < SUSPECT_AFTER);
    let arrivals =
        heard.filter_map(|(id, (_, addresses))| observed.on_heartbeat(map, *id, addresses));
    let departures =
        map.members.iter().filter_map(|(id, member)| observed.on_silence(map, *id, member));
    arrivals.chain(departures).next().map(Step::Change).or_else(|| observed.seat_voters(map))
}

impl Observed {
    pub fn silence(&self, id: NodeId) -> Duration {
        self.heartbeats.get(&id).map_or(self.listened, |(age, _)| self.listened.min(*age))
    }

    fn on_heartbeat(&self, map: &ClusterMap, id: NodeId, addresses: &Addresses) -> Option<Change> {
        let announce = || Change::Announce { id, addresses: addresses.clone() };
        if let Some(member) = map.members.get(&id) {
            return (!member.up || member.addresses != *addresses).then(announce);
        }
        let mut members = map.members.iter();
        let Some((&old, _)) = members.find(|(_, member)| member.addresses.same_grpc(addresses))
        else {
            return (map.members.len() < MAX_MEMBERS).then(announce);
        };
        // Silence alone could be a partition. But once the newcomer answers at the very address
        // that the map gives, whoever follows the map can no longer reach the old member.
        let displaced = self.silence(old) >= SUSPECT_AFTER
            && self.occupants.get(&addresses.grpc()) == Some(&id);
        displaced.then(|| Change::Replace { old, new: id, addresses: addresses.clone() })
    }

    fn on_silence(&self, map: &ClusterMap, id: NodeId, member: &Member) -> Option<Change> {
        let silence = self.silence(id);
        if member.up {
            return (silence >= DOWN_AFTER).then_some(Change::MarkDown { id });
        }
        let idle = || map.group_of(id).is_none() && !map.voters().contains(&id);
        (silence >= FORGET_AFTER && idle()).then_some(Change::Forget { id })
    }

    /// A node first catches up as a learner, so that one which cannot be reached never gets a vote.
    fn seat_voters(&self, map: &ClusterMap) -> Option<Step> {
        let (voters, wanted) = (map.voters(), self.wanted_voters(map)?);
        if let Some(id) = self.learners.keys().find(|id| !wanted.contains(id)) {
            return Some(Step::RemoveLearner(*id));
        }
        if let Some(id) = wanted.difference(&voters).find(|id| !self.learners.contains_key(id)) {
            return Some(Step::AddLearner(*id));
        }
        let settled = map.voter_sets == [wanted.clone()];
        let ready = self.learners.values().all(|caught_up| *caught_up);
        (!settled && ready).then_some(Step::SetVoters(wanted))
    }

    /// The best members for the seats, unless there are too few.
    fn wanted_voters(&self, map: &ClusterMap) -> Option<BTreeSet<NodeId>> {
        let seats = match (map.shape.nodes(), map.members.len()) {
            (5.., _) => 5,
            (_, 3..) => 3,
            _ => 1,
        };
        let voters = map.voters();
        let rank = |(&id, member): (&NodeId, &Member)| {
            let (votes, silence) = (voters.contains(&id), self.silence(id));
            let rank = match () {
                () if id == self.leader => 0,
                () if votes && silence < UNSEAT_AFTER => 1,
                () if member.up => 2,
                () if votes => 3,
                () => return None,
            };
            Some((rank, id))
        };
        let ranked: BTreeSet<_> = map.members.iter().filter_map(rank).collect();
        let wanted: BTreeSet<_> = ranked.into_iter().take(seats).map(|(_, id)| id).collect();
        (wanted.len() == seats && wanted.contains(&self.leader)).then_some(wanted)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::fixtures::{addresses, id, ids, map};

    /// Node 1 has led for `seconds`. Each pair is a node that is heard, and the address it gives.
    fn observed(seconds: u64, heard: &[(u64, u64)]) -> Observed {
        let heartbeat = |&(node, at): &(u64, u64)| (id(node), (Duration::ZERO, addresses(at)));
        Observed {
            leader: id(1),
            listened: Duration::from_secs(seconds),
            heartbeats: heard.iter().map(heartbeat).collect(),
            ..Observed::default()
        }
    }

    /// Takes steps until there are none, with learners that catch up at once.
    fn settle(mut map: ClusterMap, mut observed: Observed) -> ClusterMap {
        for _ in 0..100 {
            match next_step(&map, &observed) {
                None => return map,
                Some(Step::Change(change)) => map.apply(change),
                Some(Step::AddLearner(id)) => drop(observed.learners.insert(id, true)),
                Some(Step::RemoveLearner(id)) => drop(observed.learners.remove(&id)),
                Some(Step::SetVoters(voters)) => {
                    observed.learners.clear();
                    map.apply(Change::SetVoters { voter_sets: vec![voters] });
                }
            }
        }
        panic!("the steps do not end");
    }

    #[test]
    fn a_newcomer_becomes_a_spare_and_a_member_may_move() {
        let after = settle(map(3, 3), observed(60, &[(1, 1), (2, 3), (3, 2), (4, 4)]));
        assert!(after.owners().eq(map(3, 3).owners()));
        assert_eq!(after.members[&id(2)].addresses, addresses(3));
        assert_eq!(after.members.len(), 4);
    }

    #[test]
    fn a_silent_primary_keeps_its_slots_however_many_spares_wait() {
        let after = settle(map(3, 5), observed(3600, &[(1, 1), (2, 2), (4, 4)]));
        assert!(after.owners().eq(map(3, 5).owners()));
        assert!(!after.members[&id(3)].up);
        assert!(!after.members.contains_key(&id(5)));
        assert_eq!(after.voters(), ids(&[1, 2, 4]));
    }

    #[test]
    fn a_new_leader_blames_nobody_for_the_time_before_it() {
        assert_eq!(next_step(&map(3, 4), &observed(2, &[(1, 1)])), None);
    }

    #[test]
    fn a_place_is_taken_only_from_a_silent_member_by_who_answers_at_its_address() {
        let after = |heard: &[_], occupant: Option<u64>| {
            let occupants =
                occupant.map(|node| (addresses(3).grpc(), id(node))).into_iter().collect();
            settle(map(3, 3), Observed { occupants, ..observed(2, heard) })
        };
        let heard = [(1, 1), (2, 2), (13, 3), (3, 3)];
        assert_eq!(after(&heard, Some(13)), map(3, 3));
        assert_eq!(after(&heard[..3], None), map(3, 3));
        assert_eq!(after(&heard[..3], Some(3)), map(3, 3));
        let replaced = after(&heard[..3], Some(13));
        assert_eq!(replaced.group_of(id(13)), Some(2));
        assert_eq!(replaced.voters(), ids(&[1, 2, 13]));
    }

    #[test]
    fn the_number_of_voters_is_odd_and_follows_the_size() {
        for (primaries, nodes, voters) in
            [(1, 1, 1), (2, 2, 1), (1, 3, 3), (4, 9, 3), (5, 5, 5), (9, 9, 5)]
        {
            let founded = map(primaries, nodes).next_generation(id(1));
            assert_eq!(settle(founded, observed(0, &[])).voters().len(), voters);
        }
    }

    #[test]
    fn a_learner_gets_no_vote_until_it_has_caught_up() {
        let learners = [(id(2), true), (id(3), false)].into();
        let founded = map(3, 3).next_generation(id(1));
        assert_eq!(next_step(&founded, &Observed { learners, ..observed(0, &[]) }), None);
    }
}
