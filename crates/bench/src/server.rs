//! Starts the servers on cores of their own, and reads their CPU time and memory.

use std::net::{Ipv4Addr, TcpListener};
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};
use std::{fs, thread};

use anyhow::{Context, Result, bail, ensure};
use rustix::process::{Resource, getrlimit, setrlimit};
use rustix::thread::{CpuSet, sched_getaffinity, sched_setaffinity};

use crate::client::{Client, PATIENCE};

/// The servers to measure: any of the three.
#[derive(clap::Args)]
pub struct Binaries {
    /// The path of `hotslot`
    #[arg(long, global = true, value_name = "PATH")]
    hotslot: Option<PathBuf>,
    /// The path of `valkey-server`
    #[arg(long, global = true, value_name = "PATH")]
    valkey: Option<PathBuf>,
    /// The path of `redis-server`
    #[arg(long, global = true, value_name = "PATH")]
    redis: Option<PathBuf>,
    /// The servers take free loopback ports from this one upwards
    #[arg(long, global = true, value_name = "PORT", default_value_t = 25000)]
    first_port: u16,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Product {
    Hotslot,
    Valkey,
    Redis,
}

impl Product {
    pub fn name(self) -> &'static str {
        match self {
            Self::Hotslot => "hotslot",
            Self::Valkey => "Valkey",
            Self::Redis => "Redis",
        }
    }

    fn arguments(self, [port, cluster, grpc, http]: [u16; 4], threads: usize) -> String {
        match self {
            Self::Hotslot => format!(
                "serve --port {port} --cluster-port {cluster} --grpc-port {grpc} \
                 --http-port {http} --threads {threads} --loglevel warning"
            ),
            // A `--save` without a value turns snapshots off, and no file has this name.
            Self::Valkey | Self::Redis => format!(
                "--port {port} --bind 127.0.0.1 --io-threads {threads} \
                 --dbfilename hotslot-bench-none.rdb --maxmemory-policy allkeys-lru --save"
            ),
        }
    }
}

/// The servers and cores at hand. The client runs on the last core, and servers on the first.
pub struct Lab {
    binaries: Vec<(Product, PathBuf)>,
    first_port: u16,
    cores: Vec<usize>,
}

fn pin_this_thread(cores: &[usize]) -> Result<()> {
    let mut set = CpuSet::new();
    cores.iter().for_each(|&core| set.set(core));
    Ok(sched_setaffinity(None, &set)?)
}

impl Lab {
    pub fn new(Binaries { hotslot, valkey, redis, first_port }: Binaries) -> Result<Self> {
        let all = [(Product::Hotslot, hotslot), (Product::Valkey, valkey), (Product::Redis, redis)];
        let binaries: Vec<_> =
            all.into_iter().filter_map(|(product, path)| Some((product, path?))).collect();
        ensure!(!binaries.is_empty(), "give at least one of --hotslot, --valkey and --redis");
        let mut open_files = getrlimit(Resource::Nofile);
        open_files.current = open_files.maximum;
        setrlimit(Resource::Nofile, open_files)?;
        let allowed = sched_getaffinity(None)?;
        let cores = (0..CpuSet::MAX_CPU).filter(|&core| allowed.is_set(core)).collect();
        Ok(Self { binaries, first_port, cores })
    }

    pub fn products(&self) -> Vec<Product> {
        self.binaries.iter().map(|&(product, _)| product).collect()
    }

    /// Starts one of each server.
    pub fn start_all(&self, threads: usize) -> Result<Vec<Server>> {
        self.products().into_iter().map(|product| self.start(product, threads)).collect()
    }

    /// Starts an empty server and waits until it answers.
    pub fn start(&self, product: Product, threads: usize) -> Result<Server> {
        let (_, path) = self.binaries.iter().find(|(p, _)| *p == product).context("no binary")?;
        if threads >= self.cores.len() {
            eprintln!("warning: {} shares a core with the client", product.name());
        }
        let ports = self.free_ports()?;
        // A child inherits the affinity of the thread that starts it.
        pin_this_thread(&self.cores[..threads.min(self.cores.len())])?;
        let child = Command::new(path)
            .args(product.arguments(ports, threads).split(' '))
            .stdin(Stdio::null())
            .stdout(Stdio::null())
            .spawn();
        pin_this_thread(&self.cores[self.cores.len() - 1..])?;
        let child = child.with_context(|| format!("cannot run {}", path.display()))?;
        let mut server = Server { product, port: ports[0], cluster_port: ports[1], child };
        server.wait_until_ready().with_context(|| format!("{} did not start", path.display()))?;
        Ok(server)
    }

    fn free_ports(&self) -> Result<[u16; 4]> {
        let is_free = |&port: &u16| TcpListener::bind((Ipv4Addr::LOCALHOST, port)).is_ok();
        let ports: Vec<_> = (self.first_port.max(1)..=u16::MAX).filter(is_free).take(4).collect();
        ports.try_into().ok().context("too few free ports: lower --first-port")
    }
}

/// A running server, which is killed when dropped.
pub struct Server {
    pub product: Product,
    pub port: u16,
    /// Only hotslot listens here.
    pub cluster_port: u16,
    child: Child,
}

impl Server {
    fn wait_until_ready(&mut self) -> Result<()> {
        let start = Instant::now();
        loop {
            if let Some(status) = self.child.try_wait()? {
                bail!("it ended with {status}");
            }
            let process_id = self.connect().and_then(|mut client| {
                client.run("GET ready => nil")?;
                client.info(&["process_id"])
            });
            match process_id {
                // The suites flush their server, so it must be no one else's.
                Ok(id) if id == self.child.id() as usize => return Ok(()),
                Ok(_) => bail!("another process answers on port {}", self.port),
                Err(error) if start.elapsed() > PATIENCE => return Err(error),
                Err(_) => thread::sleep(Duration::from_millis(10)),
            }
        }
    }

    pub fn connect(&self) -> Result<Client> {
        Client::connect(self.port)
    }

    /// The CPU time of all its threads, in the kernel too.
    pub fn cpu_time(&self) -> Result<Duration> {
        // The clock lags by up to a tick for a thread that is running, so let the server go idle.
        thread::sleep(Duration::from_millis(1));
        let pid = nix::unistd::Pid::from_raw(self.child.id().try_into()?);
        Ok(nix::time::clock_getcpuclockid(pid)?.now()?.into())
    }

    /// The share of a core that it uses over the next `window`.
    pub fn cpu_percent(&self, window: Duration) -> Result<f64> {
        let (before, start) = (self.cpu_time()?, Instant::now());
        thread::sleep(window);
        Ok((self.cpu_time()? - before).div_duration_f64(start.elapsed()) * 100.0)
    }

    /// Waits until it has finished any heavy work in the background.
    pub fn settle(&self) -> Result<()> {
        wait_until("the server to go idle", || {
            Ok(self.cpu_percent(Duration::from_millis(200))? < 15.0)
        })
    }

    /// Counted from the page tables, because the kernel's running total is only approximate.
    pub fn resident_bytes(&self) -> Result<f64> {
        let text = fs::read_to_string(format!("/proc/{}/smaps_rollup", self.child.id()))?;
        let mut words = text.split_whitespace().skip_while(|&word| word != "Rss:");
        Ok(words.nth(1).context("the server has no resident size")?.parse::<f64>()? * 1024.0)
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        // Either fails only if the process has already gone.
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

/// Polls until `condition` holds.
pub fn wait_until(what: &str, mut condition: impl FnMut() -> Result<bool>) -> Result<()> {
    let start = Instant::now();
    while !condition()? {
        ensure!(start.elapsed() < PATIENCE, "waited {PATIENCE:?} for {what}");
        thread::sleep(Duration::from_millis(20));
    }
    Ok(())
}
