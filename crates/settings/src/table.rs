//! The settings. To add one, add an entry here and regenerate `docs/settings.md`.

use std::net::IpAddr;
use std::path::PathBuf;

use crate::choice::OneOf;
use crate::declare::declare;
use crate::events::EventClasses;
use crate::memory::{ClientMemory, DataMemory, MB, Memory};
use crate::output_limits::LimitsByClass;
use crate::syntax::{
    Addresses, Directory, Host, Integer, Ip, NoPersistence, Optional, Percentiles, Secret, Syntax,
    Threads, YesNo,
};
use crate::{
    ClientBudget, Inert, KeyspaceEvents, LogLevel, MaxmemoryPolicy, OutputLimits, Password,
};

const PORT: Integer = Integer(1, u16::MAX as i64);
const OPTIONAL_PORT: Optional<Integer> = Optional("0", Integer(0, u16::MAX as i64));
const SECONDS: Integer = Integer(0, i32::MAX as i64);
const NATURAL: Integer = Integer(0, i64::MAX);

declare! {
    /// Every setting of a node.
    pub struct Settings {
        /// Redis's tuning settings, which are only remembered.
        pub inert: Inert
    }
    in Settings, with pub fields;

    /// The plain port, for any Redis client. The other three ports follow it.
    "port" => port: u16 = "6379", Fixed, PORT;
    /// The port for cluster-aware clients. 0 means `port` + 1000.
    "cluster-port" => cluster_port: Option<u16> = "0", Fixed, OPTIONAL_PORT;
    /// The port for other nodes and admin tools. 0 means `port` + 2000.
    "grpc-port" => grpc_port: Option<u16> = "0", Fixed, OPTIONAL_PORT;
    /// The port for HTTP. 0 means `port` + 3000.
    "http-port" => http_port: Option<u16> = "0", Fixed, OPTIONAL_PORT;
    /// The address to listen on. Any but loopback takes `requirepass` or `protected-mode no`.
    "bind" => bind: IpAddr = "127.0.0.1", Fixed, Ip;
    /// Refuse to listen beyond loopback without a password.
    "protected-mode" => protected_mode: bool = "yes", Changeable, YesNo;
    /// The password that clients, admin tools and other nodes must give.
    "requirepass" => requirepass: Option<Password> = "", Changeable, Optional("", Secret);
    /// How many cores serve clients. `auto` takes all that the process may use.
    "threads" => threads: usize = "auto", Fixed, Threads;
    /// Where the node keeps its identity and the cluster's map. Without it, nothing is written.
    "dir" => dir: Option<PathBuf> = "", Fixed, Optional("", Directory);

    /// The gRPC addresses of the nodes that found the cluster, separated by commas. Without them
    /// the node is a cluster of its own.
    "seeds" => seeds: Vec<String> = "", Fixed, Addresses;
    /// How many primaries a new cluster forms with.
    "primaries" => primaries: u32 = "1", Fixed, Integer(1, 16384);
    /// How many replicas each primary of a new cluster has.
    "replicas" => replicas: u32 = "0", Fixed, Integer(0, 16);
    /// The name or address at which clients and other nodes reach this node, if it is not the one
    /// that the node listens on.
    "announce-host" => announce_host: Option<String> = "", Fixed, Optional("", Host);
    /// A second cluster port, for clients outside the nodes' network, such as a Docker host.
    /// 0 means none.
    "external-port" => external_port: Option<u16> = "0", Fixed, OPTIONAL_PORT;
    /// The host that clients of `external-port` are told to reach this node at.
    "external-host" => external_host: String = "127.0.0.1", Fixed, Host;
    /// The port that clients of `external-port` are told. 0 means `external-port` itself.
    "external-announce-port" => external_announce_port: Option<u16> = "0", Fixed, OPTIONAL_PORT;

    /// The memory for data: a size, or a percentage of the container's limit or else of RAM.
    /// 0 means no limit.
    "maxmemory" => maxmemory_bytes: u64 = "75%", Changeable, DataMemory;
    /// What to evict at `maxmemory`: `allkeys-adaptive`, `noeviction`, `volatile-ttl`, or
    /// `allkeys-` or `volatile-` followed by `lru`, `lfu`, `lrm` or `random`.
    "maxmemory-policy" => maxmemory_policy: MaxmemoryPolicy = "allkeys-adaptive", Changeable,
        OneOf(MaxmemoryPolicy::NAMES);
    /// The number of databases. It is always 16.
    "databases" => databases: u8 = "16", Fixed, Integer(16, 16);

    /// The most client connections at a time.
    "maxclients" => maxclients: usize = "10000", Changeable, Integer(1, u32::MAX as i64);
    /// Close a connection after this many idle seconds. 0 means never.
    "timeout" => timeout_s: u64 = "0", Changeable, SECONDS;
    /// Probe a silent connection after this many seconds. 0 means never.
    "tcp-keepalive" => tcp_keepalive_s: u64 = "300", Changeable, SECONDS;
    /// The largest argument of a command, and the largest string.
    "proto-max-bulk-len" => proto_max_bulk_len: usize = "512mb", Changeable, Memory(MB);
    /// The most unprocessed input that one client may have.
    "client-query-buffer-limit" => client_query_buffer_limit: usize = "1gb", Changeable, Memory(MB);
    /// The unsent output at which a client is closed, as `CLASS HARD SOFT SECONDS` for any of the
    /// classes `normal`, `replica` and `pubsub`. 0 means no limit.
    "client-output-buffer-limit" => client_output_buffer_limit: OutputLimits =
        "normal 0 0 0 replica 256mb 64mb 60 pubsub 32mb 8mb 60", Changeable, LimitsByClass;
    /// The memory for the buffers of all clients, on top of `maxmemory`: a size, or a percentage
    /// of `maxmemory`. `auto` is 15% of the container's limit or else of RAM. 0 means no limit.
    "maxmemory-clients" => maxmemory_clients: ClientBudget = "auto", Changeable, ClientMemory;

    /// How much to log: `debug`, `verbose`, `notice`, `warning` or `nothing`.
    "loglevel" => loglevel: LogLevel = "notice", Changeable, OneOf(LogLevel::NAMES);
    /// The keyspace events to publish, as Redis's class letters (`KEA`, `Ex`).
    "notify-keyspace-events" => notify_keyspace_events: KeyspaceEvents = "", Changeable,
        EventClasses;
    /// Put commands that take this many microseconds in the slow log. -1 means none.
    "slowlog-log-slower-than" => slowlog_log_slower_than_us: i64 = "10000", Changeable,
        Integer(-1, i64::MAX);
    /// How many commands the slow log keeps.
    "slowlog-max-len" => slowlog_max_len: usize = "128", Changeable, NATURAL;
    /// Record events that take this many milliseconds for `LATENCY`. 0 means none.
    "latency-monitor-threshold" => latency_monitor_threshold_ms: u64 = "0", Changeable, NATURAL;
    /// Keep a histogram of each command's latency.
    "latency-tracking" => latency_tracking: bool = "yes", Changeable, YesNo;
    /// The percentiles that `INFO latencystats` shows.
    "latency-tracking-info-percentiles" => latency_tracking_info_percentiles: Vec<f64> =
        "50 99 99.9", Changeable, Percentiles;

    /// Once a script has run for this many milliseconds, other clients get `BUSY` and
    /// `SCRIPT KILL` works. 0 means never.
    "busy-reply-threshold" | "lua-time-limit" => busy_reply_threshold_ms: u64 = "5000", Changeable,
        NATURAL;
    /// The most memory that one Lua interpreter may use.
    "script-max-memory" => script_max_memory_bytes: usize = "256mb", Changeable, Memory(MB);
    /// The most keys remembered for client-side caching. 0 means no limit.
    "tracking-table-max-keys" => tracking_table_max_keys: usize = "1000000", Changeable, NATURAL;

    /// Always empty: hotslot writes no snapshots.
    "save" => save: () = "", Changeable, NoPersistence("");
    /// Always `no`: hotslot writes no append-only file.
    "appendonly" => appendonly: () = "no", Changeable, NoPersistence("no");
}

impl Settings {
    /// The cluster port, given or derived.
    pub fn cluster_port(&self) -> u16 {
        self.cluster_port.unwrap_or(self.port.saturating_add(CLUSTER_PORT_OFFSET))
    }

    /// The gRPC port, given or derived.
    pub fn grpc_port(&self) -> u16 {
        self.grpc_port.unwrap_or(self.port.saturating_add(GRPC_PORT_OFFSET))
    }

    /// The HTTP port, given or derived.
    pub fn http_port(&self) -> u16 {
        self.http_port.unwrap_or(self.port.saturating_add(HTTP_PORT_OFFSET))
    }

    /// The host and port that clients of the external listener are told, if there is one.
    pub fn external_address(&self) -> Option<(&str, u16)> {
        let port = self.external_port?;
        Some((&self.external_host, self.external_announce_port.unwrap_or(port)))
    }

    /// The budget of all client buffers together. 0 means no limit.
    pub fn maxmemory_clients_bytes(&self) -> u64 {
        self.maxmemory_clients.bytes(self.maxmemory_bytes)
    }
}

pub(crate) const CLUSTER_PORT_OFFSET: u16 = 1000;
pub(crate) const GRPC_PORT_OFFSET: u16 = 2000;
pub(crate) const HTTP_PORT_OFFSET: u16 = 3000;
