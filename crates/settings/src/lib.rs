//! The settings of a hotslot node, each declared once.
