"""Home Assistant's Supervisor as an add-on meets it: its list of services, and the proxy of its ingress."""

import http.client
import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

TOKEN = "the-add-ons-token"
ADDRESS = "127.0.0.2"  # from which it reaches an add-on
INGRESS = "/api/hassio_ingress/a-token/"
NOT_PASSED_ON = ("content-length", "content-encoding", "transfer-encoding")


class MockSupervisor(ThreadingHTTPServer):
    """At `/` it stands for Home Assistant's own page, with the add-on's in a frame."""

    def __init__(self, broker=None, port=0, addon_port=None):
        super().__init__(("127.0.0.1", port), _Handler)
        self.broker, self.addon_port, self.url = broker, addon_port, f"http://127.0.0.1:{self.server_port}"

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=[0.05], daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        if self.path.startswith(INGRESS):
            self._pass_on()
        elif self.path == "/services/mqtt":
            self._name_broker()
        else:
            page = f'<link rel="icon" href="data:,"><iframe src="{INGRESS}" width="1000" height="760"></iframe>'
            self._answer(200 if self.path == "/" else 404, {"Content-Type": "text/html"}, page.encode())

    def do_POST(self):
        self._pass_on()

    def log_message(self, *_):
        pass

    def _name_broker(self):
        if not (broker := self.server.broker) or self.headers["Authorization"] != f"Bearer {TOKEN}":
            return self._answer(400, {}, b'{"result": "error", "message": "Service not enabled"}')
        data = {"host": broker.host, "port": broker.port, "ssl": False, "protocol": "3.1.1", "addon": "core_mosquitto"}
        data |= dict(zip(("username", "password"), broker.login or (), strict=False))
        return self._answer(200, {}, json.dumps({"result": "ok", "data": data}).encode())

    def _pass_on(self):
        """The browser's Host and Origin go through. On plain HTTP beyond loopback, it sends no Sec-Fetch headers."""
        headers = {k: v for k, v in self.headers.items() if not k.lower().startswith((*NOT_PASSED_ON, "sec-fetch-"))}
        headers |= {"X-Ingress-Path": INGRESS[:-1], "X-Forwarded-For": "192.0.2.7, 172.30.32.1"}
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        addon = http.client.HTTPConnection("127.0.0.1", self.server.addon_port, 60, (ADDRESS, 0))
        try:
            addon.request(self.command, f"/{self.path.removeprefix(INGRESS)}", body, headers)
            answer = addon.getresponse()
            headers = {name: value for name, value in answer.getheaders() if name.lower() not in NOT_PASSED_ON}
            headers["Content-Type"] = answer.headers.get_content_type()  # with no charset
            self._answer(answer.status, headers, answer.read())
        except OSError:
            self._answer(502, {}, b"")
        finally:
            addon.close()

    def _answer(self, status, headers, body):
        self.send_response(status)
        added = {"Referrer-Policy": "no-referrer", "X-Frame-Options": "SAMEORIGIN", "Content-Length": len(body)}
        for name, value in (headers | added).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)
