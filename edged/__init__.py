"""Per-appliance energy monitoring from one emonTx clamp."""
