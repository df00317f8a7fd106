//! Surveys of the keys. Each primary goes through its own, and the node that was asked adds up.

mod gather;
mod tally;

use tokio::sync::{OwnedSemaphorePermit, watch};
use tokio_stream::StreamExt;
use tokio_stream::wrappers::WatchStream;
use tonic::Status;
use tonic::codegen::BoxStream;

use crate::plane::Context;
use crate::proto::{SurveyRequest, SurveyResponse};
pub use tally::SeenKey;
use tally::Tally;

/// How many surveys of its keys a node runs at once.
pub(crate) const MAX_SURVEYS: usize = 4;

/// A survey of this node's keys, for the node to carry out.
pub struct Survey {
    tally: Tally,
    updates: watch::Sender<SurveyResponse>,
    _place: OwnedSemaphorePermit,
}

impl Survey {
    /// Counts a key.
    pub fn see(&mut self, key: SeenKey<'_>) {
        self.tally.count(key);
    }

    /// Whether the caller has left.
    pub fn is_abandoned(&self) -> bool {
        self.updates.is_closed()
    }

    /// Tells the caller how far it is, and so also that the node is alive.
    pub fn report(&self, expected_keys: u64) {
        self.updates.send_replace(progress(self.tally.keys(), expected_keys));
    }

    /// Sends the findings.
    pub fn finish(self) {
        let done = progress(self.tally.keys(), 0);
        let findings = Some(self.tally.into_findings());
        self.updates.send_replace(SurveyResponse { findings, ..done });
    }
}

fn progress(seen_keys: u64, expected_keys: u64) -> SurveyResponse {
    SurveyResponse { seen_keys, expected_keys: expected_keys.max(seen_keys), ..Default::default() }
}

impl Context {
    /// Hands a survey to the node, and gives its updates. A slow reader skips some of the progress.
    pub(crate) fn survey_own_keys(
        &self,
        request: SurveyRequest,
    ) -> Result<BoxStream<SurveyResponse>, Status> {
        let tally = Tally::new(request)?;
        let _place = self.survey_places.clone().try_acquire_owned().map_err(|_| {
            Status::resource_exhausted(format!("it is running {MAX_SURVEYS} surveys already"))
        })?;
        let (updates, stream) = watch::channel(SurveyResponse::default());
        let sent = self.options.surveys.send(Survey { tally, updates, _place });
        sent.map_err(|_| Status::unavailable("it is stopping"))?;
        Ok(Box::pin(WatchStream::from_changes(stream).map(Ok)))
    }
}
