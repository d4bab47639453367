"""Teaching a running daemon an appliance by switching it."""
