//! Ports that no other test uses, in this process or another.

use std::fs::File;
use std::net::TcpListener;
use std::ops::Range;
use std::sync::Arc;

/// The plain ports. With the three above each, they stay below the system's ephemeral ports.
const PLAIN_PORTS: Range<u16> = 21000..21900;

/// The four ports of a node, reserved until the last clone is dropped.
#[derive(Clone)]
pub struct Ports {
    pub plain: u16,
    pub cluster: u16,
    pub grpc: u16,
    pub http: u16,
    _lock: Arc<File>,
}

impl Ports {
    pub fn reserve() -> Self {
        Self::reserve_run(1).remove(0)
    }

    /// Reserves the ports of `nodes` nodes, with consecutive numbers.
    pub fn reserve_run(nodes: usize) -> Vec<Self> {
        let run = |first| (first..).take(nodes).map(Self::try_reserve).collect();
        PLAIN_PORTS.into_iter().find_map(run).expect("no ports are free")
    }

    fn try_reserve(plain: u16) -> Option<Self> {
        let path = std::env::temp_dir().join(format!("hotslot-test-port-{plain}.lock"));
        let lock = File::create(path).ok().filter(|file| file.try_lock().is_ok())?;
        let all @ [plain, cluster, grpc, http] = [0, 1000, 2000, 3000].map(|step| plain + step);
        let free = all.iter().all(|&port| TcpListener::bind(("127.0.0.1", port)).is_ok());
        free.then(|| Self { plain, cluster, grpc, http, _lock: Arc::new(lock) })
    }

    pub fn grpc_address(&self) -> String {
        format!("127.0.0.1:{}", self.grpc)
    }
}
