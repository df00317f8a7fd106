//! Opens all ports before anything else starts, so that a taken one costs nothing.

use std::io;
use std::net::{SocketAddr, TcpListener};

use hotslot_commands::Port;
use hotslot_settings::Settings;
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use socket2::{Domain, Socket, Type};

use crate::Error;

/// How many connections may wait to be accepted. The kernel may allow fewer.
const ACCEPT_QUEUE: i32 = 4096;

pub(crate) struct Listeners {
    pub clients: Vec<(Port, TcpListener)>,
    pub grpc: TcpListener,
    pub http: TcpListener,
}

impl Listeners {
    pub fn open(settings: &Settings) -> Result<Self, Error> {
        raise_file_limit();
        let open = |flag, port| {
            let address = SocketAddr::new(settings.bind, port);
            listen(address).map_err(|cause| Error::Listen { flag, address, cause })
        };
        let mut clients = vec![
            (Port::Plain, open("port", settings.port)?),
            (Port::Cluster, open("cluster-port", settings.cluster_port())?),
        ];
        if let Some(port) = settings.external_port {
            clients.push((Port::External, open("external-port", port)?));
        }
        let grpc = open("grpc-port", settings.grpc_port())?;
        Ok(Self { clients, grpc, http: open("http-port", settings.http_port())? })
    }
}

fn listen(address: SocketAddr) -> io::Result<TcpListener> {
    let socket = Socket::new(Domain::for_address(address), Type::STREAM, None)?;
    socket.set_reuse_address(true)?;
    socket.set_nonblocking(true)?;
    socket.bind(&address.into())?;
    socket.listen(ACCEPT_QUEUE)?;
    Ok(socket.into())
}

/// The usual soft limit of 1,024 files is far below `maxclients`.
fn raise_file_limit() {
    let limit = getrlimit(Resource::Nofile);
    if let Err(error) = setrlimit(Resource::Nofile, Rlimit { current: limit.maximum, ..limit }) {
        tracing::warn!("cannot raise the limit on open files: {error}");
    }
}
