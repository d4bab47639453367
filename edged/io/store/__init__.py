"""What the daemon keeps on disk: its state, the history, the outbox and the raw recordings."""
