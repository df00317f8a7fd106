//! The cluster map: the state that Raft replicates, and the changes that it takes.
//!
//! This is a pure state machine. A change that no longer fits the map is ignored, so a stale
//! proposal does no harm.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use serde::{Deserialize, Serialize};

use crate::{Addresses, ClusterId, NodeId};

/// The number of hash slots.
pub const SLOT_COUNT: u16 = 16384;

/// The most nodes that a cluster admits.
pub const MAX_MEMBERS: usize = 1000;

/// Who is in the cluster, and who owns each slot. The default is the map of no cluster.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct ClusterMap {
    /// The cluster that this map describes.
    pub cluster_id: ClusterId,
    /// The Raft group that committed it.
    pub generation: Generation,
    /// Rises with every change.
    pub version: u64,
    /// The highest epoch of any slot.
    pub epoch: u64,
    /// The size that the cluster is meant to have.
    pub shape: Shape,
    /// Every node. One that is in no group is a spare.
    pub members: BTreeMap<NodeId, Member>,
    /// The groups that own the slots.
    pub groups: BTreeMap<GroupId, Group>,
    /// Every slot, once, in ascending order.
    pub slots: Vec<SlotRange>,
    /// Raft needs a majority of each of these sets. There are two while the voters change.
    pub voter_sets: Vec<BTreeSet<NodeId>>,
}

/// Names one Raft group. A cluster gets a new one when most of its voters are gone for good.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Generation {
    /// Counts from 1.
    pub number: u64,
    /// The group's first voter.
    pub founder: NodeId,
}

/// The size that a cluster is meant to have.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Shape {
    /// The number of groups.
    pub primaries: u16,
    /// The number of replicas in each group.
    pub replicas: u16,
}

/// A node of the cluster.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Member {
    /// Where it listens.
    pub addresses: Addresses,
    /// Whether its heartbeats reach the leader.
    pub up: bool,
}

/// Names a group, whichever nodes are in it.
pub type GroupId = u16;

/// The nodes that hold the same slots.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Group {
    /// The member that serves them.
    pub primary: NodeId,
}

/// A run of slots with one owner.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct SlotRange {
    /// The first slot.
    pub first: u16,
    /// The last slot, which is included.
    pub last: u16,
    /// The group that owns them.
    pub group: GroupId,
    /// Rises whenever another node comes to serve them. No two groups share an epoch.
    pub epoch: u64,
}

/// A step from one map to the next.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Change {
    /// Admits a node as a spare, or records that a member is up at these addresses.
    Announce { id: NodeId, addresses: Addresses },
    /// Records that a member has fallen silent.
    MarkDown { id: NodeId },
    /// Gives a member's place, with its slots, to a node that is not yet a member.
    Replace { old: NodeId, new: NodeId, addresses: Addresses },
    /// Drops a spare.
    Forget { id: NodeId },
    /// Mirrors Raft's membership.
    SetVoters { voter_sets: Vec<BTreeSet<NodeId>> },
}

impl Shape {
    /// The number of nodes that fill every group.
    pub fn nodes(self) -> usize {
        usize::from(self.primaries) * (1 + usize::from(self.replicas))
    }
}

impl fmt::Display for Shape {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "--primaries {} --replicas {}", self.primaries, self.replicas)
    }
}

impl ClusterMap {
    /// Whether this is the map of a cluster, in which every slot has an owner.
    pub fn is_formed(&self) -> bool {
        !self.slots.is_empty()
    }

    /// Each run of slots with the node that serves it, in ascending order.
    pub fn owners(&self) -> impl Iterator<Item = (SlotRange, NodeId)> {
        self.slots.iter().filter_map(|range| Some((*range, self.groups.get(&range.group)?.primary)))
    }

    /// The runs of slots that `id` serves, in ascending order.
    pub fn slots_of(&self, id: NodeId) -> impl Iterator<Item = SlotRange> {
        self.owners().filter(move |(_, owner)| *owner == id).map(|(range, _)| range)
    }

    /// The group that `id` is in, unless it is a spare or no member.
    pub fn group_of(&self, id: NodeId) -> Option<GroupId> {
        self.groups.iter().find(|(_, group)| group.primary == id).map(|(group_id, _)| *group_id)
    }

    /// The nodes that vote in the control plane.
    pub fn voters(&self) -> BTreeSet<NodeId> {
        self.voter_sets.iter().flatten().copied().collect()
    }

    /// The first map of a cluster. The first of `nodes` become its primaries, with equal shares.
    pub(crate) fn found(
        cluster_id: ClusterId,
        founder: NodeId,
        shape: Shape,
        nodes: Vec<(NodeId, Addresses)>,
    ) -> Self {
        let mut map = Self { cluster_id, shape, ..Self::default() };
        // Rounding to the nearest slot gives the ranges that `redis-cli --cluster create` gives.
        let start = |group: u16| {
            (f64::from(group) * f64::from(SLOT_COUNT) / f64::from(shape.primaries)).round() as u16
        };
        for (group, (primary, _)) in (0..shape.primaries).zip(&nodes) {
            map.epoch += 1;
            map.groups.insert(group, Group { primary: *primary });
            let (first, last) = (start(group), start(group + 1) - 1);
            map.slots.push(SlotRange { first, last, group, epoch: map.epoch });
        }
        let members = nodes.into_iter().map(|(id, addresses)| (id, Member { addresses, up: true }));
        map.members.extend(members);
        map.next_generation(founder)
    }

    /// The same cluster under a new Raft group, whose only voter is `founder`.
    pub(crate) fn next_generation(mut self, founder: NodeId) -> Self {
        self.generation = Generation { number: self.generation.number + 1, founder };
        self.voter_sets = vec![BTreeSet::from([founder])];
        self.version += 1;
        self
    }

    /// Whether this is a later map of the same cluster.
    pub(crate) fn supersedes(&self, other: &Self) -> bool {
        self.cluster_id == other.cluster_id
            && (self.generation, self.version) > (other.generation, other.version)
    }

    /// Whether every slot has exactly one owner, which is a member and in no other group.
    pub(crate) fn is_consistent(&self) -> bool {
        let end = self.slots.iter().try_fold(0, |next, range| {
            let fits = range.first == next && (range.first..SLOT_COUNT).contains(&range.last);
            (fits && self.groups.contains_key(&range.group)).then(|| range.last + 1)
        });
        let primaries: BTreeSet<_> = self.groups.values().map(|group| group.primary).collect();
        end == Some(SLOT_COUNT)
            && primaries.len() == self.groups.len()
            && primaries.iter().all(|id| self.members.contains_key(id))
    }

    /// Makes a change, and raises the version if the map differs for it.
    pub(crate) fn apply(&mut self, change: Change) {
        let changed = match change {
            Change::Announce { id, addresses } => self.announce(id, addresses),
            Change::MarkDown { id } => {
                self.members.get_mut(&id).is_some_and(|member| std::mem::take(&mut member.up))
            }
            Change::Replace { old, new, addresses } => self.replace(old, new, addresses),
            Change::Forget { id } => {
                self.group_of(id).is_none() && self.members.remove(&id).is_some()
            }
            Change::SetVoters { voter_sets } => {
                std::mem::replace(&mut self.voter_sets, voter_sets) != self.voter_sets
            }
        };
        self.version += u64::from(changed);
    }

    fn announce(&mut self, id: NodeId, addresses: Addresses) -> bool {
        if self.members.len() >= MAX_MEMBERS && !self.members.contains_key(&id) {
            return false;
        }
        let member = Member { addresses, up: true };
        self.members.insert(id, member.clone()) != Some(member)
    }

    fn replace(&mut self, old: NodeId, new: NodeId, addresses: Addresses) -> bool {
        if self.members.contains_key(&new) || self.members.remove(&old).is_none() {
            return false;
        }
        if let Some(group) = self.group_of(old) {
            self.groups.insert(group, Group { primary: new });
            self.epoch += 1;
            for range in self.slots.iter_mut().filter(|range| range.group == group) {
                range.epoch = self.epoch;
            }
        }
        self.announce(new, addresses)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::fixtures::{addresses, id, map};

    #[test]
    fn shares_the_slots_evenly() {
        let ranges: Vec<_> =
            map(3, 4).owners().map(|(r, owner)| (r.first, r.last, owner)).collect();
        assert_eq!(ranges, [(0, 5460, id(1)), (5461, 10922, id(2)), (10923, 16383, id(3))]);
        for primaries in [1, 2, 7, 200, 1000] {
            let map = map(primaries, primaries.into());
            let share = SLOT_COUNT / primaries;
            assert!(map.is_consistent());
            assert!(map.slots.iter().all(|r| (share - 1..=share).contains(&(r.last - r.first))));
        }
    }

    #[test]
    fn any_changes_leave_one_owner_per_slot_and_raise_its_epoch() {
        let mut random = fastrand::Rng::with_seed(1);
        let mut map = map(3, 5);
        for _ in 0..5000 {
            let (node, other) = (id(random.u64(1..9)), id(random.u64(1..9)));
            let addresses = addresses(random.u64(1..9));
            let before = map.clone();
            map.apply(match random.u8(..4) {
                0 => Change::Announce { id: node, addresses },
                1 => Change::MarkDown { id: node },
                2 => Change::Replace { old: node, new: other, addresses },
                _ => Change::Forget { id: node },
            });
            assert!(map.is_consistent());
            let same = ClusterMap { version: before.version, ..map.clone() } == before;
            assert_eq!(map.supersedes(&before), !same);
            for ((old, old_owner), (new, owner)) in before.owners().zip(map.owners()) {
                assert_eq!(new.epoch > old.epoch, owner != old_owner);
            }
        }
        assert!(map.epoch > 100, "few primaries were replaced");
    }

    #[test]
    fn notices_a_broken_map() {
        let faults: [fn(&mut ClusterMap); 5] = [
            |map| map.slots[0].last += 1,
            |map| map.slots[2].last = u16::MAX,
            |map| map.slots[1].group = 9,
            |map| drop(map.members.remove(&id(1))),
            |map| map.groups.extend([(0, Group { primary: id(2) })]),
        ];
        for fault in faults {
            let mut map = map(3, 3);
            fault(&mut map);
            assert!(!map.is_consistent(), "{map:?}");
        }
    }
}
