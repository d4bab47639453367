"""The page: its views, its server and its guards."""
