"""Suites that test hotslot from outside, over its sockets."""
