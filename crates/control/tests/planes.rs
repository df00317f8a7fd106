//! Control planes on loopback, each on a thread of its own, through losses and restarts.

use std::net::TcpListener;
use std::path::Path;
use std::sync::{Arc, mpsc};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use hotslot_control::proto::{ClusterState, StatusRequest, StatusResponse};
use hotslot_control::{
    Addresses, ClusterMap, ControlPlane, Error, Load, NodeId, Options, Shape, admin_client,
    is_serving,
};
use parking_lot::Mutex;
use tokio::sync::{oneshot, watch};
use tonic::{Code, Status};

/// An address. It stays bound between nodes, so that it hangs like a host that is cut off.
struct Site(TcpListener);

impl Site {
    fn new() -> Self {
        Self(TcpListener::bind("127.0.0.1:0").unwrap())
    }

    fn address(&self) -> String {
        self.0.local_addr().unwrap().to_string()
    }

    fn options(&self, seeds: &[Site], primaries: u16) -> Options {
        let grpc_port = self.0.local_addr().unwrap().port();
        let (host, external) = ("127.0.0.1".into(), None);
        Options {
            relay: Arc::default(),
            deliver: Arc::new(|_, _| {}),
            surveys: tokio::sync::mpsc::unbounded_channel().0,
            addresses: Addresses {
                host,
                grpc_port,
                plain_port: 1,
                cluster_port: 2,
                http_port: 3,
                external,
            },
            seeds: seeds.iter().map(Site::address).collect(),
            shape: Shape { primaries, replicas: 0 },
            dir: None,
            password: Arc::new(|| None),
            load: Arc::new(|| Load { keys: 7, ..Load::default() }),
        }
    }

    fn start(&self, options: Options) -> Node {
        let listener = self.0.try_clone().unwrap();
        let (started, start) = mpsc::channel();
        let (kill, killed) = oneshot::channel();
        let run = async move {
            let mut plane = ControlPlane::start(options, listener).await.unwrap();
            started.send((plane.node_id(), plane.maps())).unwrap();
            tokio::select! {
                error = plane.failed() => Some(error),
                _ = killed => None,
            }
        };
        let thread = Some(thread::spawn(|| block_on(run)));
        let (id, maps) = start.recv().unwrap();
        Node { id, address: self.address(), maps, kill: Some(kill), thread }
    }

    fn status(&self, password: Option<&str>) -> Result<StatusResponse, Status> {
        status(&self.address(), password)
    }
}

/// Dropping a node kills it.
struct Node {
    id: NodeId,
    address: String,
    maps: watch::Receiver<Arc<ClusterMap>>,
    kill: Option<oneshot::Sender<()>>,
    thread: Option<JoinHandle<Option<Error>>>,
}

impl Node {
    fn map(&self) -> Arc<ClusterMap> {
        self.maps.borrow().clone()
    }
}

impl Drop for Node {
    fn drop(&mut self) {
        self.kill.take();
        self.thread.take().map(JoinHandle::join);
    }
}

fn block_on<T>(future: impl Future<Output = T>) -> T {
    tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap().block_on(future)
}

fn status(address: &str, password: Option<&str>) -> Result<StatusResponse, Status> {
    block_on(async {
        let mut admin = admin_client(address, password.map(Vec::from))?;
        Ok(admin.status(StatusRequest {}).await?.into_inner())
    })
}

#[track_caller]
fn wait_until(mut holds: impl FnMut() -> bool) {
    let start = Instant::now();
    while !holds() {
        assert!(start.elapsed() < Duration::from_secs(60), "timed out");
        thread::sleep(Duration::from_millis(50));
    }
}

/// Waits until `nodes` are the whole of one healthy cluster, and gives its map.
#[track_caller]
fn settled(nodes: &[Node]) -> Arc<ClusterMap> {
    let mut map = Arc::default();
    wait_until(|| {
        map = nodes[0].map();
        let present = |id: &NodeId| nodes.iter().any(|node| node.id == *id);
        nodes.iter().all(|node| node.map() == map)
            && map.members.len() == nodes.len()
            && map.voters().len() == if nodes.len() < 3 { 1 } else { 3 }
            && map.voters().iter().all(present)
            && status(&nodes[0].address, None)
                .is_ok_and(|status| status.state() == ClusterState::Ok)
    });
    map
}

fn start_all(sites: &[Site], seeds: &[Site], primaries: u16) -> Vec<Node> {
    sites.iter().map(|site| site.start(site.options(seeds, primaries))).collect()
}

/// Forms a cluster with no disks, restarts the first `lost` nodes, and gives both maps.
fn restart(nodes: usize, seeds: usize, primaries: u16, lost: usize) -> [Arc<ClusterMap>; 2] {
    let sites: Vec<_> = (0..nodes).map(|_| Site::new()).collect();
    let mut nodes = start_all(&sites, &sites[..seeds], primaries);
    let before = settled(&nodes);
    nodes.drain(..lost);
    nodes.extend(start_all(&sites[..lost], &sites[..seeds], primaries));
    [before, settled(&nodes)]
}

fn owner_addresses(map: &ClusterMap) -> Vec<String> {
    map.owners().map(|(_, owner)| map.members[&owner].addresses.grpc()).collect()
}

#[test]
fn a_restarted_node_takes_its_own_place_and_vote() {
    let [before, after] = restart(3, 3, 3, 1);
    assert_eq!((after.cluster_id, after.generation), (before.cluster_id, before.generation));
    assert_eq!(owner_addresses(&after), owner_addresses(&before));
    assert_eq!(after.epoch, before.epoch + 1);
}

#[test]
fn a_cluster_outlives_the_restart_of_most_voters() {
    let [before, after] = restart(3, 3, 3, 2);
    assert_eq!(after.cluster_id, before.cluster_id);
    assert!(after.generation > before.generation);
    assert_eq!(owner_addresses(&after), owner_addresses(&before));
}

#[test]
fn an_only_seed_that_restarts_founds_no_second_cluster() {
    let [before, after] = restart(3, 1, 1, 1);
    assert_eq!(after.cluster_id, before.cluster_id);
    assert_eq!(owner_addresses(&after), owner_addresses(&before));
}

#[test]
fn a_spare_ends_up_with_its_seeds_when_all_of_them_restart() {
    let [before, after] = restart(4, 3, 3, 3);
    assert_eq!(owner_addresses(&after), owner_addresses(&before));
}

#[test]
fn a_stored_map_is_served_without_a_quorum_but_not_after_a_replacement() {
    let sites = [(); 3].map(|()| Site::new());
    let dirs = [(); 3].map(|()| tempfile::tempdir().unwrap());
    let start = |site: &Site, dir: &Path| {
        site.start(Options { dir: Some(dir.into()), ..site.options(&sites, 3) })
    };
    let start_own = |index: usize| start(&sites[index], dirs[index].path());
    let before = settled(&[0, 1, 2].map(start_own));

    let alone = start_own(0);
    wait_until(|| alone.map().owners().eq(before.owners()));
    assert_eq!(sites[0].status(None).unwrap().state(), ClusterState::Degraded);

    let mut nodes = vec![alone, start_own(1), sites[2].start(sites[2].options(&sites, 3))];
    settled(&nodes);
    let elsewhere = Site::new();
    let mut returned = start(&elsewhere, dirs[2].path());
    let first = block_on(returned.maps.wait_for(|map| map.is_formed())).unwrap().clone();
    assert_eq!(first.group_of(returned.id), None);
    nodes.push(returned);
    assert_eq!(owner_addresses(&settled(&nodes)), owner_addresses(&before));
}

#[test]
fn a_late_voter_catches_up_from_a_snapshot() {
    let sites = [(); 3].map(|()| Site::new());
    let dir = tempfile::tempdir().unwrap();
    let options = Options { dir: Some(dir.path().into()), ..sites[0].options(&[], 1) };
    let mut nodes = Vec::new();
    // Each start adds two entries to the log, which is cut after 64.
    for _ in 0..40 {
        nodes.clear();
        nodes.push(sites[0].start(options.clone()));
        settled(&nodes);
    }
    nodes.extend(start_all(&sites[1..], &sites[..1], 1));
    let before = settled(&nodes);
    let first = nodes.remove(0).id;
    wait_until(|| nodes.iter().all(|node| !node.map().members[&first].up));
    assert!(nodes[0].map().owners().eq(before.owners()));
}

#[test]
fn other_flags_keep_a_node_out() {
    let sites = [Site::new(), Site::new()];
    let lone = [sites[0].start(sites[0].options(&[], 1))];
    settled(&lone);
    let mut odd = sites[1].start(sites[1].options(&sites[..1], 2));
    assert_eq!(
        odd.thread.take().unwrap().join().unwrap().unwrap().to_string(),
        "this node has --primaries 2 --replicas 0, but the cluster of its seeds has --primaries 1 --replicas 0"
    );
}

#[test]
fn the_current_password_guards_all_but_the_health_service() {
    let site = Site::new();
    let password = Arc::new(Mutex::new("first"));
    let source = password.clone();
    let source = Arc::new(move || Some(Vec::from(*source.lock())));
    let _node = site.start(Options { password: source, ..site.options(&[], 1) });
    let keys = |status: StatusResponse| Some(status.nodes.first()?.load?.keys);
    wait_until(|| keys(site.status(Some("first")).unwrap()) == Some(7));

    *password.lock() = "second";
    assert!(site.status(Some("second")).is_ok());
    for stale in [None, Some("first")] {
        assert_eq!(site.status(stale).unwrap_err().code(), Code::Unauthenticated);
    }
    block_on(async {
        use hotslot_control::proto::{self, consensus_client::*, membership_client::*};
        let endpoint = tonic::transport::Endpoint::new(format!("http://{}", site.address()));
        let channel = endpoint.unwrap().connect_lazy();
        let hello = MembershipClient::new(channel.clone()).hello(proto::Greeting::default()).await;
        let raft = ConsensusClient::new(channel).deliver(proto::RaftRequest::default()).await;
        assert_eq!(hello.unwrap_err().code(), Code::Unauthenticated);
        assert_eq!(raft.unwrap_err().code(), Code::Unauthenticated);
        assert!(is_serving(&site.address()).await.unwrap());
    });
}
