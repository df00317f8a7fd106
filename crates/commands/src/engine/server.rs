//! What all the cores of a node share, and what each keeps to itself.

use std::cell::Cell;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use arc_swap::ArcSwap;
use dashmap::DashMap;
use hotslot_settings::{MaxmemoryPolicy, Settings};
use hotslot_store::{Policy, Rank, Store};
use parking_lot::Mutex;

use super::batch::Batch;
use super::client::{Client, ClientMemory};
use super::observers::Observers;
use super::pause::Pause;
use super::stats::{CoreStats, Rates};
use super::timing::SlowRecords;
use super::topology::Topology;
use crate::error::Outcome;
use crate::families::scripting::{Interpreters, Scripting};

/// What the commands need from the process around them.
pub trait Host: Send + Sync {
    /// The Unix time.
    fn now(&self) -> Duration;

    /// What the process takes, where the system tells.
    fn usage(&self) -> Option<Usage>;

    /// Sends a published message on to the other nodes, without waiting for them.
    fn relay(&self, channel: &[u8], message: &[u8]);

    /// Starts to stop the node.
    fn shut_down(&self);
}

/// What a process takes.
#[derive(Clone, Copy, Debug)]
pub struct Usage {
    /// Its memory in RAM.
    pub resident_bytes: usize,
    /// Its time on a CPU, outside the kernel.
    pub user_cpu: Duration,
    /// Its time in the kernel.
    pub system_cpu: Duration,
}

/// The state of a node that all its cores share.
pub struct Server {
    store: Store,
    pub(crate) host: Box<dyn Host>,
    pub(crate) settings: ArcSwap<Settings>,
    /// Held while the settings are changed, so that no change is lost.
    reconfiguring: Mutex<()>,
    pub(crate) topology: ArcSwap<Topology>,
    pub(crate) clients: DashMap<u64, Arc<Client>>,
    pub(crate) client_memory: ClientMemory,
    next_client_id: AtomicU64,
    pub(crate) observers: Arc<Observers>,
    pub(crate) pause: Pause,
    pub(crate) scripting: Scripting,
    pub(crate) stats: Box<[CoreStats]>,
    pub(crate) rates: Mutex<Rates>,
    pub(crate) slow: Mutex<SlowRecords>,
    /// Times commands by the CPU's own counter, which is quicker to read than the system's clock.
    pub(super) clock: quanta::Clock,
    pub(crate) started_ms: u64,
    /// Tells this run of the process from any other.
    pub(crate) run_id: String,
}

impl Server {
    /// A node with no data, which owns no slots until it is given a topology.
    pub fn new(settings: Settings, host: Box<dyn Host>) -> Arc<Self> {
        let observers = Arc::<Observers>::default();
        let store = Store::new(settings.threads, observers.clone(), observers.interest.clone());
        let server = Self {
            store,
            observers,
            pause: Pause::default(),
            rates: Mutex::default(),
            slow: Mutex::default(),
            clock: quanta::Clock::new(),
            started_ms: host.now().as_millis() as u64,
            run_id: (0..40).map(|_| fastrand::digit(16)).collect(),
            host,
            stats: (0..settings.threads).map(|_| CoreStats::default()).collect(),
            settings: ArcSwap::from_pointee(settings),
            reconfiguring: Mutex::new(()),
            topology: ArcSwap::default(),
            clients: DashMap::new(),
            client_memory: ClientMemory::default(),
            next_client_id: AtomicU64::new(1),
            scripting: Scripting::default(),
        };
        server.apply(&server.settings());
        Arc::new(server)
    }

    /// The node's data.
    #[inline]
    pub fn store(&self) -> &Store {
        &self.store
    }

    /// The current settings.
    pub fn settings(&self) -> Arc<Settings> {
        self.settings.load_full()
    }

    /// The Unix time.
    #[inline]
    pub fn now_ms(&self) -> u64 {
        self.host.now().as_millis() as u64
    }

    /// Closes idle connections and samples the rates. It is due about once a second.
    pub fn keep_house(&self) {
        self.close_idle_clients();
        self.rates.lock().sample(self);
    }

    /// Routes by `topology` from now on.
    pub fn set_topology(&self, topology: Topology) {
        self.topology.store(Arc::new(topology));
    }

    /// Changes the settings, unless `change` fails.
    pub(crate) fn reconfigure(&self, change: impl FnOnce(&mut Settings) -> Outcome) -> Outcome {
        let _one_at_a_time = self.reconfiguring.lock();
        let mut settings = Settings::clone(&self.settings());
        change(&mut settings)?;
        self.apply(&settings);
        self.settings.store(Arc::new(settings));
        Ok(())
    }

    pub(super) fn new_client_id(&self) -> u64 {
        self.next_client_id.fetch_add(1, Ordering::Relaxed)
    }

    fn apply(&self, settings: &Settings) {
        let limit_bytes = usize::try_from(settings.maxmemory_bytes).ok().filter(|&bytes| bytes > 0);
        self.store.configure(limit_bytes, policy(settings.maxmemory_policy));
        let Observers { notifications, interest, .. } = &*self.observers;
        notifications.configure(settings.notify_keyspace_events, interest);
    }
}

fn policy(name: MaxmemoryPolicy) -> Policy {
    use MaxmemoryPolicy::*;
    let (rank, volatile_only) = match name {
        AllkeysAdaptive => (Rank::Adaptive, false),
        AllkeysLru => (Rank::Recency, false),
        AllkeysLrm => (Rank::Modification, false),
        AllkeysLfu => (Rank::Frequency, false),
        AllkeysRandom => (Rank::Random, false),
        VolatileLru => (Rank::Recency, true),
        VolatileLrm => (Rank::Modification, true),
        VolatileLfu => (Rank::Frequency, true),
        VolatileRandom => (Rank::Random, true),
        VolatileTtl => (Rank::Deadline, true),
        NoEviction => (Rank::Never, false),
    };
    Policy { rank, volatile_only }
}

/// The state of one core.
pub struct Core {
    pub(crate) server: Arc<Server>,
    index: usize,
    /// The memory of the last batch, for the next.
    pub(super) batch: Cell<Batch<'static>>,
    pub(crate) interpreters: Interpreters,
}

impl Core {
    /// Core number `index` of `server`. There must be only one of each number.
    pub fn new(server: Arc<Server>, index: usize) -> Self {
        Self { server, index, batch: Cell::default(), interpreters: Interpreters::default() }
    }

    /// The state that it shares with the other cores.
    #[inline]
    pub fn server(&self) -> &Server {
        &self.server
    }

    /// One short step of upkeep for each shard that it owns. Returns whether more is waiting.
    pub fn upkeep(&self) -> bool {
        let (server, store) = (&self.server, self.server.store());
        // The data stands still during a pause.
        if server.pause.is_on(server.now_ms()) {
            return false;
        }
        let shards = (self.index..store.shard_count()).step_by(server.stats.len());
        let more = shards.fold(false, |more, shard| store.upkeep(shard, server.now_ms()) | more);
        server.observers.blocked.nudge();
        more | server.observers.tracking.shrink(server.settings.load().tracking_table_max_keys)
    }

    #[inline]
    pub(crate) fn stats(&self) -> &CoreStats {
        &self.server.stats[self.index]
    }
}
