"""Fixed command sequences with known replies."""
