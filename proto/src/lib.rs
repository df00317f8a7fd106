//! The gRPC API of hotslot.
