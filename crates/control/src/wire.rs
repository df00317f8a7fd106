//! Converts between this crate's types and the gRPC messages, checking all that comes in.

use serde::Serialize;
use serde::de::DeserializeOwned;
use tonic::Status;

use crate::formation::{Answer, Greeting};
use crate::{Addresses, ClusterMap, ExternalAddresses, Id, Shape, proto};

/// Encodes a value for the wire or the disk.
pub(crate) fn to_json(value: &impl Serialize) -> Vec<u8> {
    serde_json::to_vec(value).expect("the control plane's types have only text and numbers as keys")
}

pub(crate) fn from_json<T: DeserializeOwned>(json: &[u8]) -> Result<T, Status> {
    serde_json::from_slice(json).map_err(|error| Status::invalid_argument(error.to_string()))
}

pub(crate) fn required<T>(field: Option<T>, name: &str) -> Result<T, Status> {
    field.ok_or_else(|| Status::invalid_argument(format!("{name} is missing")))
}

/// An absent ID is an empty field.
pub(crate) fn id_text(id: Option<Id>) -> String {
    id.map(String::from).unwrap_or_default()
}

fn optional_id(text: &str) -> Result<Option<Id>, Status> {
    let id = (!text.is_empty()).then(|| text.parse::<Id>()).transpose();
    id.map_err(|error| Status::invalid_argument(error.to_string()))
}

fn narrow(number: u32) -> Result<u16, Status> {
    number.try_into().map_err(|_| Status::invalid_argument(format!("{number} is above 65535")))
}

impl From<Shape> for proto::Shape {
    fn from(shape: Shape) -> Self {
        Self { primaries: shape.primaries.into(), replicas: shape.replicas.into() }
    }
}

impl From<Addresses> for proto::Addresses {
    fn from(addresses: Addresses) -> Self {
        Self {
            host: addresses.host,
            plain_port: addresses.plain_port.into(),
            cluster_port: addresses.cluster_port.into(),
            grpc_port: addresses.grpc_port.into(),
            http_port: addresses.http_port.into(),
            external: addresses.external.map(|external| proto::ExternalAddresses {
                host: external.host,
                cluster_port: external.cluster_port.into(),
            }),
        }
    }
}

impl TryFrom<proto::ExternalAddresses> for ExternalAddresses {
    type Error = Status;

    fn try_from(message: proto::ExternalAddresses) -> Result<Self, Status> {
        Ok(Self { host: message.host, cluster_port: narrow(message.cluster_port)? })
    }
}

impl TryFrom<proto::Addresses> for Addresses {
    type Error = Status;

    fn try_from(message: proto::Addresses) -> Result<Self, Status> {
        let addresses = Self {
            host: message.host,
            plain_port: narrow(message.plain_port)?,
            cluster_port: narrow(message.cluster_port)?,
            grpc_port: narrow(message.grpc_port)?,
            http_port: narrow(message.http_port)?,
            external: message.external.map(TryInto::try_into).transpose()?,
        };
        match addresses.invalid_host() {
            Some(_) => Err(Status::invalid_argument("a host is not a name or an IP address")),
            None => Ok(addresses),
        }
    }
}

impl From<Greeting> for proto::Greeting {
    fn from(greeting: Greeting) -> Self {
        Self {
            node_id: greeting.id.into(),
            addresses: Some(greeting.addresses.into()),
            shape: Some(greeting.shape.into()),
            seeds: greeting.seeds,
            cluster_id: id_text(greeting.cluster_id),
        }
    }
}

impl TryFrom<proto::Greeting> for Greeting {
    type Error = Status;

    fn try_from(message: proto::Greeting) -> Result<Self, Status> {
        let shape = required(message.shape, "shape")?;
        Ok(Self {
            id: required(optional_id(&message.node_id)?, "node_id")?,
            addresses: required(message.addresses, "addresses")?.try_into()?,
            shape: Shape { primaries: narrow(shape.primaries)?, replicas: narrow(shape.replicas)? },
            seeds: message.seeds,
            cluster_id: optional_id(&message.cluster_id)?,
        })
    }
}

impl From<&ClusterMap> for proto::EncodedMap {
    fn from(map: &ClusterMap) -> Self {
        Self { json: to_json(map) }
    }
}

impl TryFrom<proto::EncodedMap> for ClusterMap {
    type Error = Status;

    fn try_from(message: proto::EncodedMap) -> Result<Self, Status> {
        Some(from_json(&message.json)?)
            .filter(Self::is_consistent)
            .ok_or_else(|| Status::invalid_argument("the map does not give each slot one owner"))
    }
}

impl TryFrom<proto::HelloResponse> for Answer {
    type Error = Status;

    fn try_from(message: proto::HelloResponse) -> Result<Self, Status> {
        Ok(Self {
            greeting: required(message.greeting, "greeting")?.try_into()?,
            map: message.map.map(TryInto::try_into).transpose()?,
            leads: message.leads,
            stranded: message.stranded,
            backs: optional_id(&message.backs)?,
            voter_addresses: message.voter_addresses,
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::fixtures::greeting;

    #[test]
    fn a_greeting_survives_the_wire_and_a_broken_one_is_refused() {
        let mut sent = greeting(1);
        sent.addresses.external =
            Some(ExternalAddresses { host: "127.0.0.1".into(), cluster_port: 2 });
        let message = proto::Greeting::from(sent.clone());
        assert_eq!(Greeting::try_from(message.clone()).unwrap(), sent);

        let faults: [fn(&mut proto::Greeting); 5] = [
            |message| message.node_id.clear(),
            |message| message.cluster_id = "abc".into(),
            |message| message.shape = None,
            |message| message.addresses.as_mut().unwrap().grpc_port = 65536,
            |message| message.addresses.as_mut().unwrap().host = "a\r\n+OK".into(),
        ];
        for fault in faults {
            let mut message = message.clone();
            fault(&mut message);
            assert!(Greeting::try_from(message).is_err());
        }
    }
}
