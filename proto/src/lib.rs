//! The gRPC API of hotslot, generated from the `.proto` files under `hotslot/`.

/// The package `hotslot.v1`. `Admin` is its public service; the others are for nodes alone.
#[allow(missing_docs, reason = "tonic leaves some of its scaffolding undocumented")]
pub mod v1 {
    tonic::include_proto!("hotslot.v1");
}
