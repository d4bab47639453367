"""Work on a home's past: import, recompute, and learning from the kept signal. Each may run beside the daemon."""
