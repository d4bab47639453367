"""Home Assistant's WebSocket API, as far as edged uses it. `benchmarks.home_assistant` runs the real one."""

import json
import threading
from contextlib import suppress
from datetime import datetime

from websockets.exceptions import ConnectionClosed
from websockets.sync.server import serve

from rigs.programs import free_port

TOKEN = "a long-lived token"


class MockHomeAssistant:
    def __init__(self):
        self.port, self.states = free_port(), {}
        self.history = {}  # by entity: pairs of a time and a state
        self.statistics = {}  # by entity: rows with `start` in milliseconds
        self.settings = {"url": f"http://127.0.0.1:{self.port}", "password": TOKEN}
        self._subscribers = {}

    def __enter__(self):
        self._server = serve(self._talk, "127.0.0.1", self.port)
        threading.Thread(target=self._server.serve_forever, daemon=True).start()
        return self

    def __exit__(self, *_):
        self.hang_up()
        self._server.shutdown()

    def hang_up(self):
        for connection in list(self._subscribers):
            connection.close()

    def set(self, entity, state, unit="W", name=None):
        new = {"s": str(state), "a": {"unit_of_measurement": unit, "friendly_name": name}}
        event = {"c": {entity: {"+": {"s": new["s"]}}}} if entity in self.states else {"a": {entity: new}}
        self.states[entity] = new
        for connection, (id, wanted) in list(self._subscribers.items()):
            if not wanted or entity in wanted:
                with suppress(ConnectionClosed):
                    connection.send(json.dumps({"id": id, "type": "event", "event": event}))

    def _talk(self, connection):
        with suppress(ConnectionClosed):
            connection.send(json.dumps({"type": "auth_required"}))
            is_known = json.loads(connection.recv())["access_token"] == TOKEN
            connection.send(json.dumps({"type": "auth_ok" if is_known else "auth_invalid"}))
            for text in connection if is_known else ():
                self._answer(connection, **json.loads(text))
        self._subscribers.pop(connection, None)

    def _answer(self, connection, id, type, entity_ids=(), statistic_ids=(), start_time=None, end_time=None, **_):
        result = {entity: self.statistics[entity] for entity in statistic_ids if entity in self.statistics}
        if type == "history/history_during_period":
            since_s, until_s = (datetime.fromisoformat(text).timestamp() for text in (start_time, end_time))
            result = {
                entity: [
                    {"s": str(s), "lu": at_s} for at_s, s in self.history.get(entity, ()) if since_s < at_s < until_s
                ]
                for entity in entity_ids
            }
        connection.send(json.dumps({"id": id, "type": "result", "success": True, "result": result}))
        if type == "subscribe_entities":
            states = {entity: state for entity, state in self.states.items() if not entity_ids or entity in entity_ids}
            self._subscribers[connection] = id, entity_ids
            connection.send(json.dumps({"id": id, "type": "event", "event": {"a": states}}))
