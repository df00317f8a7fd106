//! Outgoing gRPC calls.

use std::collections::HashMap;
use std::error::Error as _;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use tonic::service::interceptor::InterceptedService;
use tonic::transport::{Channel, Endpoint};
use tonic::{Response, Status};
use tonic_health::pb::HealthCheckRequest;
use tonic_health::pb::health_check_response::ServingStatus;
use tonic_health::pb::health_client::HealthClient;

use crate::addresses::is_host_port;
use crate::auth::SendPassword;
use crate::{MAX_MEMBERS, PasswordSource, proto};

/// How long a node waits for another's answer.
const CALL_TIMEOUT: Duration = Duration::from_millis(1500);

/// Room for a connection to every member under two names.
const MAX_CONNECTIONS: usize = 2 * MAX_MEMBERS;

pub(crate) type Connection = InterceptedService<Channel, SendPassword>;

/// A client of the public `Admin` service.
pub type AdminClient = proto::admin_client::AdminClient<Connection>;

/// Makes a client for the node at `HOST:GRPC_PORT`. It connects on its first call.
pub fn admin_client(address: &str, password: Option<Vec<u8>>) -> Result<AdminClient, Status> {
    connect(address, Arc::new(move || password.clone())).map(AdminClient::new)
}

/// Asks the node at `HOST:GRPC_PORT` whether it has joined a cluster. This takes no password.
pub async fn is_serving(address: &str) -> Result<bool, Status> {
    let check = |to| async { HealthClient::new(to).check(HealthCheckRequest::default()).await };
    let health = Dialer::new(Arc::new(|| None)).call(address, check).await?;
    Ok(health.status() == ServingStatus::Serving)
}

/// Says in a few words why a call failed.
pub fn describe_failure(status: &Status) -> String {
    let causes = std::iter::successors(status.source(), |cause| (*cause).source());
    causes.last().map_or_else(|| status.message().to_owned(), ToString::to_string)
}

pub(crate) fn connect(address: &str, password: PasswordSource) -> Result<Connection, Status> {
    let endpoint = Endpoint::from_shared(format!("http://{address}"))
        .ok()
        .filter(|_| is_host_port(address))
        .ok_or_else(|| Status::invalid_argument(format!("{address:?} is not HOST:GRPC_PORT")))?;
    let channel = endpoint.connect_timeout(CALL_TIMEOUT).connect_lazy();
    Ok(InterceptedService::new(channel, SendPassword(password)))
}

/// A node's connections to other nodes, one for each address.
pub(crate) struct Dialer {
    password: PasswordSource,
    connections: Mutex<HashMap<String, Connection>>,
}

impl Dialer {
    pub fn new(password: PasswordSource) -> Self {
        Self { password, connections: Mutex::default() }
    }

    /// Makes one call. A failure drops the connection, so that the next call looks the name up anew.
    pub async fn call<T, F>(
        &self,
        address: &str,
        call: impl FnOnce(Connection) -> F,
    ) -> Result<T, Status>
    where
        F: Future<Output = Result<Response<T>, Status>>,
    {
        let outcome = tokio::time::timeout(CALL_TIMEOUT, call(self.connection(address)?))
            .await
            .unwrap_or_else(|_| Err(Status::deadline_exceeded("no answer in time")));
        if outcome.is_err() {
            self.connections.lock().remove(address);
        }
        outcome.map(Response::into_inner)
    }

    fn connection(&self, address: &str) -> Result<Connection, Status> {
        let mut connections = self.connections.lock();
        if let Some(connection) = connections.get(address) {
            return Ok(connection.clone());
        }
        if connections.len() >= MAX_CONNECTIONS {
            connections.clear();
        }
        let connection = connect(address, self.password.clone())?;
        connections.insert(address.to_owned(), connection.clone());
        Ok(connection)
    }
}
