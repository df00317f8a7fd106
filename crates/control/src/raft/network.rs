//! Raft's requests over gRPC, on the sending and on the receiving side.

use std::sync::Arc;

use openraft::errors::{RPCError, ReplicationClosed, StreamingError, Unreachable};
use openraft::network::RPCOption;
use openraft::raft::{
    AppendEntriesRequest, AppendResult, SnapshotResponse, StreamAppendError, VoteRequest,
    VoteResponse,
};
use openraft::type_config::alias::VoteOf;
use openraft::{RaftNetworkFactory, RaftNetworkV2};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use tonic::Status;

use super::machine::{MapSnapshot, State};
use super::{Consensus, RaftGroup, Types};
use crate::client::Dialer;
use crate::contacts::Contacts;
use crate::known::KnownMap;
use crate::proto::consensus_client::ConsensusClient;
use crate::proto::{RaftRequest, RaftResponse};
use crate::wire::{from_json, to_json};
use crate::{ClusterMap, NodeId};

/// A request names its target, because another node may have taken over the target's address.
#[derive(Serialize, Deserialize)]
struct Envelope {
    group: RaftGroup,
    target: NodeId,
    message: Message,
}

#[derive(Serialize, Deserialize)]
enum Message {
    Append(AppendEntriesRequest<Types>),
    PreVote(VoteRequest<Types>),
    Vote(VoteRequest<Types>),
    Snapshot(VoteOf<Types>, Box<State>),
}

#[derive(Clone)]
pub(super) struct Network {
    pub group: RaftGroup,
    pub known: Arc<KnownMap>,
    pub contacts: Arc<Contacts>,
    pub dialer: Arc<Dialer>,
}

impl RaftNetworkFactory<Types> for Network {
    type Network = Peer;

    async fn new_client(&mut self, target: NodeId, (): &()) -> Peer {
        Peer { network: self.clone(), target }
    }
}

pub(super) struct Peer {
    network: Network,
    target: NodeId,
}

impl Peer {
    /// What the node itself said lately comes before the map, which needs a quorum to change.
    fn address(&self) -> Option<String> {
        let mapped = || Some(self.network.known.get()?.members.get(&self.target)?.addresses.grpc());
        self.network.contacts.address_of(self.target).or_else(mapped)
    }

    async fn send<T: DeserializeOwned>(&self, message: Message) -> Result<T, Unreachable<Types>> {
        let envelope = Envelope { group: self.network.group, target: self.target, message };
        let request = RaftRequest { json: to_json(&envelope) };
        let exchange = async {
            let address = self.address().ok_or_else(|| Status::not_found("no known address"))?;
            let deliver = |to| async { ConsensusClient::new(to).deliver(request).await };
            from_json(&self.network.dialer.call(&address, deliver).await?.json)
        };
        exchange.await.map_err(|status| Unreachable::new(&status))
    }
}

impl RaftNetworkV2<Types> for Peer {
    type SnapshotData = Option<ClusterMap>;

    async fn append_entries(
        &mut self,
        request: AppendEntriesRequest<Types>,
        _: RPCOption,
    ) -> Result<AppendResult<Types>, RPCError<Types>> {
        let answer: Result<_, StreamAppendError<Types>> =
            self.send(Message::Append(request)).await?;
        Ok(answer.map_err(Into::into))
    }

    async fn pre_vote(
        &mut self,
        request: VoteRequest<Types>,
        _: RPCOption,
    ) -> Result<VoteResponse<Types>, RPCError<Types>> {
        Ok(self.send(Message::PreVote(request)).await?)
    }

    async fn vote(
        &mut self,
        request: VoteRequest<Types>,
        _: RPCOption,
    ) -> Result<VoteResponse<Types>, RPCError<Types>> {
        Ok(self.send(Message::Vote(request)).await?)
    }

    async fn full_snapshot(
        &mut self,
        vote: VoteOf<Types>,
        snapshot: MapSnapshot,
        _: impl Future<Output = ReplicationClosed> + Send + 'static,
        _: RPCOption,
    ) -> Result<SnapshotResponse<Types>, StreamingError<Types>> {
        Ok(self.send(Message::Snapshot(vote, Box::new(snapshot.into()))).await?)
    }
}

impl Consensus {
    /// Hands a request from another node to Raft.
    pub async fn deliver(self: Arc<Self>, request: RaftRequest) -> Result<RaftResponse, Status> {
        let Envelope { group, target, message } = from_json(&request.json)?;
        if target != self.store.node_id() {
            return Err(Status::failed_precondition("another node has this address now"));
        }
        // A caller that hangs up must not leave a Raft half started.
        let entered = tokio::spawn(async move { self.enter(group).await }).await;
        let raft = entered.map_err(std::io::Error::from)??.ok_or_else(|| {
            Status::failed_precondition("this node is in another cluster or generation")
        })?;
        match message {
            Message::Append(request) => {
                let outcome = raft.append_entries(request).await;
                respond(outcome.map(|answer| answer.map_err(StreamAppendError::from)))
            }
            Message::PreVote(request) => respond(raft.pre_vote(request).await),
            Message::Vote(request) => respond(raft.vote(request).await),
            Message::Snapshot(vote, state) => {
                respond(raft.install_full_snapshot(vote, (*state).into()).await)
            }
        }
    }
}

fn respond(outcome: Result<impl Serialize, impl ToString>) -> Result<RaftResponse, Status> {
    let answer = outcome.map_err(|error| Status::unavailable(error.to_string()))?;
    Ok(RaftResponse { json: to_json(&answer) })
}
