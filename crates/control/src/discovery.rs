//! The loop of a node that does not lead: it looks for the leader, and then follows it.

use std::collections::BTreeSet;
use std::convert::Infallible;
use std::io;
use std::sync::Arc;
use std::time::{Duration, Instant};

use tokio::task::JoinSet;
use tonic::Status;

use crate::formation::{Answer, Decision, Survey};
use crate::plane::Context;
use crate::proto::membership_client::MembershipClient;
use crate::raft::RaftGroup;
use crate::reconcile::HEARTBEAT_INTERVAL;
use crate::{ClusterId, ClusterMap, Error, MAX_MEMBERS, describe_failure, leader, proto};

/// The pause between two searches doubles from this up to the interval of heartbeats.
const FIRST_PAUSE: Duration = Duration::from_millis(25);

/// A wait that ends sooner than this is routine, and is not logged.
const PATIENCE: Duration = Duration::from_secs(5);

/// Finds, follows or leads the cluster until something fails for good.
pub(crate) async fn run(context: Arc<Context>) -> Result<Infallible, Error> {
    let mut search = Search::new(&context);
    loop {
        context.consensus.align().await?;
        if let Some(raft) = context.consensus.raft().filter(|_| context.consensus.leads()) {
            context.caught_up.notify_one();
            leader::lead(&context, raft).await;
            search = Search::new(&context);
        } else if let Some(leader) = search.round().await? {
            let since = Instant::now();
            let reason = follow(&context, &leader).await?;
            if since.elapsed() > HEARTBEAT_INTERVAL && context.is_member() {
                search = Search::new(&context);
            }
            search.wait(format!("cannot follow the leader at {leader}: {reason}")).await?;
        }
    }
}

/// One search for a leader.
struct Search<'a> {
    context: &'a Arc<Context>,
    started: Instant,
    pause: Duration,
    /// Addresses beyond the usual ones to greet in the next round.
    hints: BTreeSet<String>,
    logged_reason: String,
}

impl<'a> Search<'a> {
    fn new(context: &'a Arc<Context>) -> Self {
        let (hints, logged_reason) = Default::default();
        Self { context, started: Instant::now(), pause: FIRST_PAUSE, hints, logged_reason }
    }

    /// Greets the nodes that may know the leader. Gives its address, or acts on there being none.
    async fn round(&mut self) -> Result<Option<String>, Error> {
        let context = self.context;
        let before = context.known.get();
        let found = |answer: &Answer| before.as_ref().is_some_and(|map| answer.leads(map));
        let survey = context.survey(self.targets(before.as_deref()), found).await;
        let hints = survey.answers().flat_map(|answer| &answer.voter_addresses);
        self.hints = hints.take(MAX_MEMBERS).cloned().collect();
        *context.backs.lock() = survey.backed_by(&context.greeting());

        if let Some(newest) = survey.newest_map(before.as_ref().map(|map| map.cluster_id)) {
            if before.is_none() {
                check_shape(context, newest)?;
            }
            context.known.offer(newest.clone()).await?;
        }
        context.caught_up.notify_one();

        let me = context.greeting();
        let decision = match context.known.get() {
            None => survey.decide_new(&me, &context.contacts.recent(), self.started.elapsed()),
            Some(map) => {
                let leads = |answer: &Answer| answer.leads(&map) && answer.greeting.id != me.id;
                let mut answers = survey.0.iter();
                if let Some((address, _)) =
                    answers.find(|(_, answer)| answer.as_ref().is_ok_and(leads))
                {
                    return Ok(Some(address.clone()));
                }
                // A newer map may name voters that this round did not greet.
                if Some(&map) != before.as_ref() {
                    return Ok(None);
                }
                let stranded = survey.rules_out(&context.consensus.voter_sets(), &me, &map);
                *context.stranded_in.lock() = stranded.then(|| RaftGroup::of(&map));
                survey.decide_known(&me, &map, stranded)
            }
        };
        self.act(decision).await?;
        Ok(None)
    }

    fn targets(&mut self, map: Option<&ClusterMap>) -> BTreeSet<String> {
        let Context { options, contacts, .. } = &**self.context;
        let mut targets = std::mem::take(&mut self.hints);
        targets.extend(options.seeds.iter().cloned());
        if let Some(map) = map {
            let pending = self.context.consensus.voter_sets().into_iter().flatten();
            for id in map.voters().into_iter().chain(pending).filter(|id| *id != self.context.id) {
                targets.extend(map.members.get(&id).map(|member| member.addresses.grpc()));
                targets.extend(contacts.address_of(id));
            }
        } else {
            // Members of a cluster that this node's seeds have forgotten.
            let members = contacts.recent().into_iter().filter(|other| {
                other.cluster_id.is_some() && other.seeds.iter().any(|s| options.seeds.contains(s))
            });
            targets.extend(members.map(|member| member.addresses.grpc()));
        }
        targets
    }

    async fn act(&mut self, decision: Decision) -> Result<(), Error> {
        let context = self.context;
        let held = context.known.get().unwrap_or_default();
        match decision {
            Decision::Wait(reason) => self.wait(reason).await?,
            Decision::Found(nodes) => {
                let map = ClusterMap::found(
                    ClusterId::random()?,
                    context.id,
                    context.options.shape,
                    nodes,
                );
                tracing::debug!("founding the cluster {}", map.cluster_id);
                context.known.offer(map).await?;
            }
            Decision::AskEveryone => {
                self.hints.extend(held.members.values().map(|member| member.addresses.grpc()));
            }
            Decision::Revive => {
                tracing::warn!("most voters have lost their state: restarting the control plane");
                context.known.offer(ClusterMap::clone(&held).next_generation(context.id)).await?;
            }
            Decision::Switch(map) => {
                check_shape(context, &map)?;
                tracing::warn!("this node's cluster is gone: joining {}", map.cluster_id);
                context.known.switch_to(*map).await?;
            }
        }
        Ok(())
    }

    async fn wait(&mut self, reason: String) -> io::Result<()> {
        if self.started.elapsed() >= PATIENCE && reason != self.logged_reason {
            tracing::warn!("{reason}");
            self.logged_reason.clone_from(&reason);
        }
        *self.context.waiting_for.lock() = reason;
        self.context.consensus.wait_to_lead(self.pause).await?;
        self.pause = HEARTBEAT_INTERVAL.min(2 * self.pause);
        Ok(())
    }
}

fn check_shape(context: &Context, map: &ClusterMap) -> Result<(), Error> {
    let (ours, theirs) = (context.options.shape, map.shape);
    if ours == theirs { Ok(()) } else { Err(Error::ShapeMismatch { ours, theirs }) }
}

/// Sends heartbeats to the leader and takes its maps, until it fails. Gives the reason.
async fn follow(context: &Context, leader: &str) -> io::Result<String> {
    *context.following.lock() = Some(leader.to_owned());
    let outcome = tokio::select! {
        outcome = send_heartbeats(context, leader) => outcome,
        outcome = take_maps(context, leader) => outcome,
    };
    *context.following.lock() = None;
    match outcome {
        Err(Interruption::Leader(status)) => Ok(describe_failure(&status)),
        Err(Interruption::Local(error)) => Err(error),
    }
}

/// Why a node stopped following.
#[derive(Debug, thiserror::Error)]
enum Interruption {
    #[error(transparent)]
    Leader(#[from] Status),
    #[error(transparent)]
    Local(#[from] io::Error),
}

async fn send_heartbeats(context: &Context, leader: &str) -> Result<Infallible, Interruption> {
    let since = Instant::now();
    while context.is_member() || since.elapsed() < PATIENCE {
        let (greeting, load) = (Some(context.greeting().into()), Some((context.options.load)()));
        let request = proto::HeartbeatRequest { greeting, load };
        let send = |to| async { MembershipClient::new(to).heartbeat(request).await };
        context.dialer.call(leader, send).await?;
        context.consensus.wait_to_lead(HEARTBEAT_INTERVAL).await?;
        if context.consensus.leads() {
            return Err(Status::aborted("this node leads now").into());
        }
    }
    let address = context.options.addresses.grpc();
    Err(Status::aborted(format!("it is full, or another node announces {address} too")).into())
}

async fn take_maps(context: &Context, leader: &str) -> Result<Infallible, Interruption> {
    let watch =
        |to| async { MembershipClient::new(to).watch_maps(proto::WatchMapsRequest {}).await };
    let mut maps = context.dialer.call(leader, watch).await?;
    while let Some(map) = maps.message().await? {
        context.known.offer(map.try_into()?).await?;
    }
    Err(Status::unavailable("it has stopped").into())
}

impl Context {
    /// Greets all of `targets` at once, and waits for every answer or for one that is `enough`.
    pub async fn survey(
        self: &Arc<Self>,
        targets: BTreeSet<String>,
        enough: impl Fn(&Answer) -> bool,
    ) -> Survey {
        let mut calls = JoinSet::new();
        for address in targets {
            let context = self.clone();
            calls.spawn(async move {
                let answer = context.greet(&address).await;
                (address, answer.map_err(|status| describe_failure(&status)))
            });
        }
        let mut survey = Survey::default();
        while let Some(Ok((address, answer))) = calls.join_next().await {
            let done = answer.as_ref().is_ok_and(&enough);
            survey.0.insert(address, answer);
            if done {
                break;
            }
        }
        survey
    }

    async fn greet(&self, address: &str) -> Result<Answer, Status> {
        let greeting = proto::Greeting::from(self.greeting());
        let hello = |to| async { MembershipClient::new(to).hello(greeting).await };
        let answer = Answer::try_from(self.dialer.call(address, hello).await?)?;
        self.contacts.record(answer.greeting.clone());
        Ok(answer)
    }
}
