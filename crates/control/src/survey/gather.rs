//! Runs a survey on every primary at once, and makes one stream of theirs.

use std::time::Duration;

use tokio::sync::mpsc;
use tokio::task::JoinSet;
use tokio::time::{MissedTickBehavior, interval, timeout};
use tokio_stream::StreamExt;
use tokio_stream::wrappers::ReceiverStream;
use tonic::Status;
use tonic::codegen::BoxStream;

use super::tally::Tally;
use crate::client::connect;
use crate::plane::Context;
use crate::proto::membership_client::MembershipClient;
use crate::proto::{SurveyRequest, SurveyResponse};
use crate::{Addresses, PasswordSource, describe_failure, host_port};

const PROGRESS_PERIOD: Duration = Duration::from_millis(100);

/// A primary that sends no progress for this long is left out.
const MAX_SILENCE: Duration = Duration::from_secs(5);

type Update = Result<SurveyResponse, Status>;

/// One primary's part in a survey.
struct Part {
    addresses: Addresses,
    seen_keys: u64,
    expected_keys: u64,
}

struct Gathering {
    tally: Tally,
    listed_prefixes: usize,
    parts: Vec<Part>,
    problems: Vec<String>,
    /// Dropping them ends the primaries' surveys.
    followers: JoinSet<()>,
}

impl Context {
    pub(crate) fn survey_cluster(
        &self,
        request: SurveyRequest,
    ) -> Result<BoxStream<SurveyResponse>, Status> {
        let map = self.known.get().ok_or_else(|| Status::unavailable("the cluster is forming"))?;
        let mut gathering = Gathering {
            tally: Tally::new(request.clone())?,
            listed_prefixes: request.largest_prefixes as usize,
            parts: Vec::new(),
            problems: Vec::new(),
            followers: JoinSet::new(),
        };
        let (sender, updates) = mpsc::channel(1);
        let primaries = map.members.iter().filter(|(id, _)| map.group_of(**id).is_some());
        for (index, (&id, member)) in primaries.enumerate() {
            let (addresses, sender) = (member.addresses.clone(), sender.clone());
            if id == self.id {
                let stream = self.survey_own_keys(request.clone());
                gathering.followers.spawn(follow(index, async { stream }, sender));
            } else {
                let stream = ask(addresses.grpc(), self.options.password.clone(), request.clone());
                gathering.followers.spawn(follow(index, stream, sender));
            }
            gathering.parts.push(Part { addresses, seen_keys: 0, expected_keys: 0 });
        }
        let (caller, responses) = mpsc::channel(1);
        tokio::spawn(gathering.run(updates, caller));
        Ok(Box::pin(ReceiverStream::new(responses)))
    }
}

async fn ask(
    address: String,
    password: PasswordSource,
    request: SurveyRequest,
) -> Result<BoxStream<SurveyResponse>, Status> {
    let mut client = MembershipClient::new(connect(&address, password)?);
    Ok(Box::pin(client.local_survey(request).await?.into_inner()))
}

/// Passes a primary's updates on, up to its findings or a failure.
async fn follow(
    index: usize,
    stream: impl Future<Output = Result<BoxStream<SurveyResponse>, Status>>,
    updates: mpsc::Sender<(usize, Update)>,
) {
    let silent = |_| Status::deadline_exceeded("no answer in time");
    let last = async {
        let mut stream = timeout(MAX_SILENCE, stream).await.map_err(silent)??;
        loop {
            let update = timeout(MAX_SILENCE, stream.next()).await.map_err(silent)?;
            let update = update.ok_or_else(|| Status::unavailable("it has stopped"))??;
            if update.findings.is_some() {
                return Ok(update);
            }
            let _ = updates.send((index, Ok(update))).await;
        }
    };
    let last = last.await;
    let _ = updates.send((index, last)).await;
}

impl Gathering {
    async fn run(
        mut self,
        mut updates: mpsc::Receiver<(usize, Update)>,
        caller: mpsc::Sender<Update>,
    ) {
        let mut ticks = interval(PROGRESS_PERIOD);
        ticks.set_missed_tick_behavior(MissedTickBehavior::Delay);
        loop {
            tokio::select! {
                () = caller.closed() => return,
                _ = ticks.tick() => drop(caller.try_send(Ok(self.progress()))),
                update = updates.recv() => match update {
                    Some((index, update)) => self.note(index, update),
                    None => break,
                },
            }
        }
        let done = self.progress();
        let mut findings = self.tally.into_findings();
        findings.prefixes.truncate(self.listed_prefixes);
        let _ = caller.send(Ok(SurveyResponse { findings: Some(findings), ..done })).await;
    }

    fn note(&mut self, index: usize, update: Update) {
        let part = &mut self.parts[index];
        let update = update.unwrap_or_else(|status| {
            let (address, why) = (part.addresses.grpc(), describe_failure(&status));
            self.problems.push(format!("the keys of the primary at {address} are left out: {why}"));
            SurveyResponse::default()
        });
        (part.seen_keys, part.expected_keys) = (update.seen_keys, update.expected_keys);
        if let Some(findings) = update.findings {
            let Addresses { host, cluster_port, .. } = &part.addresses;
            self.tally.merge(findings, &host_port(host, *cluster_port));
        }
    }

    fn progress(&self) -> SurveyResponse {
        SurveyResponse {
            seen_keys: self.parts.iter().map(|part| part.seen_keys).sum(),
            expected_keys: self.parts.iter().map(|part| part.expected_keys).sum(),
            problems: self.problems.clone(),
            findings: None,
        }
    }
}
