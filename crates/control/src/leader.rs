//! The leader's loop: it gathers heartbeats, and puts the reconciler's steps through Raft.

use std::collections::{BTreeMap, BTreeSet};
use std::convert::Infallible;
use std::sync::Arc;
use std::time::{Duration, Instant};

use openraft::ChangeMembers;
use openraft::async_runtime::WatchReceiver;
use parking_lot::Mutex;
use tokio::sync::Notify;
use tokio::time::{sleep, timeout};

use crate::map::Change;
use crate::plane::Context;
use crate::raft::{Proposal, Raft};
use crate::reconcile::{DOWN_AFTER, HEARTBEAT_INTERVAL, Observed, SUSPECT_AFTER, Step, next_step};
use crate::store::Failure;
use crate::{Addresses, ClusterMap, Load, MAX_MEMBERS, NodeId};

/// How long a step may take before the leader looks again at whether it still leads.
const STEP_TIMEOUT: Duration = Duration::from_secs(3);

/// How often the leader looks at a learner that is catching up.
const LEARNER_POLL_INTERVAL: Duration = Duration::from_millis(50);

/// Room for every member and a successor to each.
const MAX_HEARTBEATS: usize = 2 * MAX_MEMBERS;

struct Heartbeat {
    at: Instant,
    addresses: Addresses,
    load: Load,
}

/// The last heartbeat of each node.
#[derive(Default)]
pub(crate) struct Heartbeats {
    last: Mutex<BTreeMap<NodeId, Heartbeat>>,
    /// Wakes the leader when it may have a step to take.
    news: Notify,
}

impl Heartbeats {
    pub fn record(&self, id: NodeId, addresses: Addresses, load: Load) {
        let mut last = self.last.lock();
        if last.len() < MAX_HEARTBEATS || last.contains_key(&id) {
            let heartbeat = Heartbeat { at: Instant::now(), addresses, load };
            if last.insert(id, heartbeat).is_none_or(|before| before.at.elapsed() >= DOWN_AFTER) {
                self.news.notify_one();
            }
        }
    }

    pub fn load_of(&self, id: NodeId) -> Option<Load> {
        self.last.lock().get(&id).map(|heartbeat| heartbeat.load)
    }

    /// Gives the age and addresses of each, after dropping strangers that have fallen silent.
    fn ages(&self, map: &ClusterMap) -> BTreeMap<NodeId, (Duration, Addresses)> {
        let mut last = self.last.lock();
        last.retain(|id, beat| map.members.contains_key(id) || beat.at.elapsed() < DOWN_AFTER);
        last.iter().map(|(id, beat)| (*id, (beat.at.elapsed(), beat.addresses.clone()))).collect()
    }
}

/// One node's time as the leader.
struct Term<'a> {
    context: &'a Arc<Context>,
    raft: Raft,
    listening_since: Mutex<Instant>,
    occupants: Mutex<BTreeMap<String, NodeId>>,
}

/// Leads until this node loses the lead, or a step fails.
pub(crate) async fn lead(context: &Arc<Context>, raft: Raft) {
    let listening_since = Mutex::new(Instant::now());
    let term = Term { context, raft, listening_since, occupants: Mutex::default() };
    tokio::select! {
        outcome = term.reconcile() => if let Err(error) = outcome {
            tracing::debug!("a step of the control plane failed: {error}");
            sleep(HEARTBEAT_INTERVAL).await;
        },
        never = term.probe() => match never {},
    }
}

impl Term<'_> {
    fn map(&self) -> Option<Arc<ClusterMap>> {
        self.context.known.get().filter(|_| self.context.consensus.leads())
    }

    async fn reconcile(&self) -> Result<(), Failure> {
        let Some(map) = self.map() else { return Ok(()) };
        // Once this is applied, so is everything that earlier leaders committed.
        let begin = Proposal::Begin(Box::new(ClusterMap::clone(&map)));
        timeout(STEP_TIMEOUT, self.raft.client_write(begin)).await??;
        while let Some(map) = self.map() {
            let observed = self.observe(&map);
            match next_step(&map, &observed) {
                Some(step) => timeout(STEP_TIMEOUT, self.take(step, &map)).await??,
                None if observed.learners.is_empty() => self.pause(HEARTBEAT_INTERVAL).await,
                None => self.pause(LEARNER_POLL_INTERVAL).await,
            }
        }
        Ok(())
    }

    async fn pause(&self, limit: Duration) {
        let start = Instant::now();
        let _ = timeout(limit, self.context.heartbeats.news.notified()).await;
        // A leader that was frozen or starved heard nobody, through no fault of theirs.
        if start.elapsed() > limit + SUSPECT_AFTER {
            *self.listening_since.lock() = Instant::now();
        }
    }

    fn observe(&self, map: &ClusterMap) -> Observed {
        let Context { id, options, heartbeats, .. } = &**self.context;
        heartbeats.record(*id, options.addresses.clone(), (options.load)());
        Observed {
            leader: *id,
            listened: self.listening_since.lock().elapsed(),
            heartbeats: heartbeats.ages(map),
            occupants: self.occupants.lock().clone(),
            learners: self.learners(),
        }
    }

    fn learners(&self) -> BTreeMap<NodeId, bool> {
        let metrics = self.raft.metrics();
        let metrics = metrics.borrow_watched();
        let matched = |id| Some(metrics.replication.as_ref()?.get(&id)?.as_ref()?.index);
        let learners = metrics.membership_config.membership().non_write_voter_ids();
        learners.map(|id| (id, matched(id) >= metrics.last_log_index)).collect()
    }

    async fn take(&self, step: Step, map: &ClusterMap) -> Result<(), Failure> {
        let edit = match step {
            Step::Change(change) => {
                self.raft.client_write(Proposal::Change(change.clone())).await?;
                log(&change, map);
                return Ok(());
            }
            Step::AddLearner(id) => ChangeMembers::AddNodes(BTreeMap::from([(id, ())])),
            Step::RemoveLearner(id) => ChangeMembers::RemoveNodes(BTreeSet::from([id])),
            Step::SetVoters(voters) => ChangeMembers::ReplaceAllVoters(voters),
        };
        self.raft.change_membership(edit, false).await?;
        Ok(())
    }

    /// Greets the addresses of silent members, to learn who answers there. It greets the seeds
    /// with them, so that one which lost its disk hears of the cluster.
    async fn probe(&self) -> Infallible {
        loop {
            sleep(HEARTBEAT_INTERVAL).await;
            let Some(map) = self.map() else { continue };
            let observed = self.observe(&map);
            let silent =
                map.members.iter().filter(|(id, _)| observed.silence(**id) >= SUSPECT_AFTER);
            let mut targets: BTreeSet<_> =
                silent.map(|(_, member)| member.addresses.grpc()).collect();
            if targets.is_empty() {
                self.occupants.lock().clear();
                continue;
            }
            targets.extend(self.context.options.seeds.iter().cloned());
            let survey = self.context.survey(targets, |_| false).await;
            // One of them may know of a generation that has replaced this leader's.
            if let Some(newest) = survey.newest_map(Some(map.cluster_id))
                && let Err(error) = self.context.known.offer(newest.clone()).await
            {
                tracing::error!("cannot save the cluster map: {error}");
            }
            let answers = survey.0.into_iter();
            *self.occupants.lock() =
                answers.filter_map(|(at, answer)| Some((at, answer.ok()?.greeting.id))).collect();
            self.context.heartbeats.news.notify_one();
        }
    }
}

fn log(change: &Change, before: &ClusterMap) {
    match change {
        Change::Announce { id, addresses } => {
            tracing::info!("node {id} is up at {}", addresses.grpc())
        }
        Change::MarkDown { id } => tracing::warn!("node {id} is down"),
        Change::Replace { old, new, addresses } => {
            let loss = if before.group_of(*old).is_some() { ", without its keys" } else { "" };
            tracing::warn!("node {new} takes the place of {old} at {}{loss}", addresses.grpc());
        }
        Change::Forget { id } => tracing::info!("the silent spare {id} is no longer a member"),
        Change::SetVoters { .. } => {}
    }
}
