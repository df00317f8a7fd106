"""Frameworks that do their real work on one node."""
