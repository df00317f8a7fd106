//! The gRPC port.

use std::io;
use std::sync::Arc;
use std::time::Duration;

use tokio::net::TcpListener;
use tokio_stream::StreamExt;
use tokio_stream::wrappers::WatchStream;
use tonic::codegen::BoxStream;
use tonic::service::interceptor::InterceptedService;
use tonic::transport::Server;
use tonic::transport::server::TcpIncoming;
use tonic::{Request, Response, Status};
use tonic_health::pb::health_server::HealthServer;
use tonic_health::server::{HealthReporter, HealthService};

use crate::auth::RequirePassword;
use crate::formation::Greeting;
use crate::plane::Context;
use crate::proto::admin_server::{Admin, AdminServer};
use crate::proto::consensus_server::{Consensus, ConsensusServer};
use crate::proto::membership_client::MembershipClient;
use crate::proto::membership_server::{Membership, MembershipServer};
use crate::proto::messages_server::MessagesServer;
use crate::proto::{
    self, EncodedMap, HeartbeatRequest, HeartbeatResponse, HelloResponse, RaftRequest,
    RaftResponse, StatusRequest, StatusResponse, SurveyRequest, SurveyResponse, WatchMapsRequest,
};
use crate::raft::RaftGroup;
use crate::relay::MAX_BATCH_BYTES;
use crate::wire::{id_text, required};

/// Pings end the connections and map streams of nodes that vanished.
const KEEPALIVE_INTERVAL: Duration = Duration::from_secs(30);

/// The most calls in progress on one connection. A node needs fewer than ten.
const MAX_CALLS: u32 = 256;

/// How long to stop accepting after a failure, such as running out of file descriptors.
const ACCEPT_PAUSE: Duration = Duration::from_millis(100);

type Reply<T> = Result<Response<T>, Status>;

/// Serves until the listener fails.
pub(crate) async fn serve(
    context: Arc<Context>,
    listener: TcpListener,
    health: HealthReporter,
) -> io::Error {
    let guard = RequirePassword(context.options.password.clone());
    health.set_serving::<AdminServer<Context>>().await;
    let incoming = TcpIncoming::from(listener).with_nodelay(Some(true)).then(|accepted| async {
        if accepted.is_err() {
            tokio::time::sleep(ACCEPT_PAUSE).await;
        }
        accepted
    });
    let served = Server::builder()
        .http2_keepalive_interval(Some(KEEPALIVE_INTERVAL))
        .max_concurrent_streams(MAX_CALLS)
        .add_service(HealthServer::new(HealthService::from_health_reporter(health)))
        .add_service(InterceptedService::new(AdminServer::from_arc(context.clone()), guard.clone()))
        .add_service(InterceptedService::new(
            MembershipServer::from_arc(context.clone()),
            guard.clone(),
        ))
        .add_service(InterceptedService::new(
            MessagesServer::from_arc(context.clone()).max_decoding_message_size(MAX_BATCH_BYTES),
            guard.clone(),
        ))
        .add_service(InterceptedService::new(ConsensusServer::from_arc(context), guard))
        .serve_with_incoming(incoming)
        .await;
    served.err().map_or_else(|| io::Error::other("the gRPC port has closed"), io::Error::other)
}

#[tonic::async_trait]
impl Admin for Context {
    type SurveyStream = BoxStream<SurveyResponse>;

    async fn status(&self, _: Request<StatusRequest>) -> Reply<StatusResponse> {
        let leader = self.following.lock().clone();
        let ask = |to| async { MembershipClient::new(to).local_status(StatusRequest {}).await };
        let from_leader = match leader {
            Some(leader) => self.dialer.call(&leader, ask).await.ok(),
            None => None,
        };
        Ok(Response::new(from_leader.unwrap_or_else(|| self.local_status())))
    }

    async fn survey(&self, request: Request<SurveyRequest>) -> Reply<Self::SurveyStream> {
        self.survey_cluster(request.into_inner()).map(Response::new)
    }
}

#[tonic::async_trait]
impl Membership for Context {
    type WatchMapsStream = BoxStream<EncodedMap>;
    type LocalSurveyStream = BoxStream<SurveyResponse>;

    async fn hello(&self, request: Request<proto::Greeting>) -> Reply<HelloResponse> {
        self.contacts.record(request.into_inner().try_into()?);
        let map = self.known.get();
        let voters = map.as_ref().map(|map| map.voters()).into_iter().flatten();
        Ok(Response::new(HelloResponse {
            greeting: Some(self.greeting().into()),
            voter_addresses: voters.filter_map(|id| self.contacts.address_of(id)).collect(),
            map: map.as_deref().map(Into::into),
            leads: self.consensus.leads(),
            stranded: map.is_some_and(|map| *self.stranded_in.lock() == Some(RaftGroup::of(&map))),
            backs: id_text(*self.backs.lock()),
        }))
    }

    async fn heartbeat(&self, request: Request<HeartbeatRequest>) -> Reply<HeartbeatResponse> {
        let HeartbeatRequest { greeting, load } = request.into_inner();
        let sender = Greeting::try_from(required(greeting, "greeting")?)?;
        if !self.consensus.leads() {
            return Err(Status::unavailable("it does not lead"));
        }
        if sender.cluster_id != self.known.get().map(|map| map.cluster_id) {
            return Err(Status::failed_precondition("it leads another cluster"));
        }
        self.heartbeats.record(sender.id, sender.addresses, required(load, "load")?);
        Ok(Response::new(HeartbeatResponse {}))
    }

    async fn watch_maps(&self, _: Request<WatchMapsRequest>) -> Reply<Self::WatchMapsStream> {
        let maps = WatchStream::new(self.known.subscribe());
        Ok(Response::new(Box::pin(maps.filter_map(|map| Some(Ok(map.as_deref()?.into()))))))
    }

    async fn local_status(&self, _: Request<StatusRequest>) -> Reply<StatusResponse> {
        Ok(Response::new(self.local_status()))
    }

    async fn local_survey(
        &self,
        request: Request<SurveyRequest>,
    ) -> Reply<Self::LocalSurveyStream> {
        self.survey_own_keys(request.into_inner()).map(Response::new)
    }
}

#[tonic::async_trait]
impl Consensus for Context {
    async fn deliver(&self, request: Request<RaftRequest>) -> Reply<RaftResponse> {
        self.consensus.clone().deliver(request.into_inner()).await.map(Response::new)
    }
}
