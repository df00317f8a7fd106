//! The cores, connections and ports of a hotslot node.
