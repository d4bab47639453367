"""The page that walks an owner through set-up, while the settings name no nodes."""
