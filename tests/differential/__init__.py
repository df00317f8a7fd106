"""Sends the same random commands to hotslot and to a live peer, and compares the replies."""
