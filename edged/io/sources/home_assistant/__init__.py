"""Home Assistant's entities as nodes, and its recorder as history, over its WebSocket API."""
