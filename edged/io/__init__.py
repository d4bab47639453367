"""Files, the database, nodes and servers."""
