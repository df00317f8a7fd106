//! The control plane of a hotslot cluster.
