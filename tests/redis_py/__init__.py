"""Runs redis-py's own test suite against hotslot."""
