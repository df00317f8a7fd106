"""Unmodified clients and command-line tools."""
