"""A stand-in for the InfluxDB versions that Debian does not have, answering as their sources and manuals say."""

import base64
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit


class MockInflux:
    """Lines that hold `malformed`, `conflict` or `ancient` have that fault. `status`, if set, answers everything."""

    def __init__(self, version="2", token=None, most_lines=10**9):
        self.version, self.token, self.most_lines = version, token, most_lines
        self.status, self.words, self.requests, self.stored = None, None, [], []
        self.open = threading.Event()  # while it is clear, requests hang
        self.open.set()
        mock = self

        class Handler(BaseHTTPRequestHandler):
            def do_POST(self):
                lines = self.rfile.read(int(self.headers["Content-Length"])).decode().split("\n")
                address = urlsplit(self.path)
                mock.requests.append((address.path, dict(parse_qsl(address.query))))
                mock.open.wait()
                status, words = mock._answer(address.path, self.headers.get("Authorization", ""), lines)
                self.send_response(status)
                self.send_header("Content-Length", str(len(words)))
                self.end_headers()
                self.wfile.write(words.encode())

            def log_message(self, *_):
                pass

        self._server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self._server.server_port}"

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.open.set()
        self._server.shutdown()
        self._server.server_close()

    def times_s(self, start, field=""):
        """Of the stored lines that start so and have this field."""
        return [int(line.split()[-1]) / 1000 for line in self.stored if line.startswith(start) and field in line]

    def _answer(self, path, authorization, lines):
        scheme, _, given = authorization.partition(" ")
        token = base64.b64decode(given).decode().partition(":")[2] if scheme == "Basic" else given
        faults = {fault for fault in ("malformed", "conflict", "ancient") if any(fault in line for line in lines)}
        good = [line for line in lines if not any(fault in line for fault in faults)]
        if self.status:
            return self.status, self.words or f"no, {token}"
        if self.token and (token != self.token or (scheme == "Basic") != (path == "/write")):
            return 401, '{"code":"unauthorized","message":"unauthorized access"}'
        if len(lines) > self.most_lines:
            return 413, "request too large"
        if "malformed" in faults or (faults and self.version == "3"):
            return 400, '{"code":"invalid","message":"unable to parse"}'
        self.stored += good
        if faults:
            cause = "field type conflict" if "conflict" in faults else "points beyond retention policy"
            return 422, f'{{"message":"partial write: {cause} dropped={len(lines) - len(good)}"}}'
        return 204, ""
