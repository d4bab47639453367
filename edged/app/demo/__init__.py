"""A simulated home through the real daemon, with no hardware and no servers."""
