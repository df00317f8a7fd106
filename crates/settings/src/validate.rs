//! The rules that involve more than one setting.

use std::net::{IpAddr, SocketAddr};

use crate::Settings;
use crate::table::{CLUSTER_PORT_OFFSET, GRPC_PORT_OFFSET, HTTP_PORT_OFFSET};

/// Settings that are each valid but do not go together. It displays as one line.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct Conflict(String);

fn is_loopback(ip: IpAddr) -> bool {
    ip.to_canonical().is_loopback()
}

impl Settings {
    /// Checks that the settings go together.
    pub fn validate(&self) -> Result<(), Conflict> {
        let checks =
            [Self::check_exposure, Self::check_port_range, Self::check_ports, Self::check_cluster];
        checks.iter().try_for_each(|check| check(self)).map_err(Conflict)
    }

    fn check_exposure(&self) -> Result<(), String> {
        if self.protected_mode && self.requirepass.is_none() && !is_loopback(self.bind) {
            return Err(format!(
                "bind {} lets other machines in: set requirepass, or protected-mode no",
                self.bind
            ));
        }
        Ok(())
    }

    fn check_port_range(&self) -> Result<(), String> {
        let derived = [
            ("cluster-port", self.cluster_port, CLUSTER_PORT_OFFSET),
            ("grpc-port", self.grpc_port, GRPC_PORT_OFFSET),
            ("http-port", self.http_port, HTTP_PORT_OFFSET),
        ];
        for (name, given, offset) in derived {
            if given.is_none() && self.port.checked_add(offset).is_none() {
                return Err(format!(
                    "port {} + {offset} is over 65535: choose a lower port, or set {name}",
                    self.port
                ));
            }
        }
        Ok(())
    }

    fn check_ports(&self) -> Result<(), String> {
        let mut ports = vec![
            ("port", self.port),
            ("cluster-port", self.cluster_port()),
            ("grpc-port", self.grpc_port()),
            ("http-port", self.http_port()),
        ];
        ports.extend(self.external_port.map(|port| ("external-port", port)));
        for (index, (name, port)) in ports.iter().enumerate() {
            if let Some((first, _)) = ports[..index].iter().find(|(_, other)| other == port) {
                return Err(format!("{first} and {name} are both {port}"));
            }
        }
        if self.external_announce_port.is_some() && self.external_port.is_none() {
            return Err("external-announce-port needs external-port".into());
        }
        Ok(())
    }

    fn check_cluster(&self) -> Result<(), String> {
        let Self { primaries, replicas, bind, .. } = *self;
        if self.seeds.is_empty() && (primaries > 1 || replicas > 0) {
            return Err(format!(
                "primaries {primaries} with replicas {replicas} takes several nodes: \
                 set seeds to their HOST:GRPC_PORT addresses"
            ));
        }
        let mut seeds = self.seeds.iter().filter_map(|seed| seed.parse::<SocketAddr>().ok());
        let unreachable = is_loopback(bind) && self.announce_host.is_none();
        match seeds.find(|seed| !is_loopback(seed.ip())) {
            Some(seed) if unreachable => Err(format!(
                "seed {seed} cannot reach a node that listens on {bind}: set bind to another address"
            )),
            _ => Ok(()),
        }
    }
}
