"""The HTTP server, on threads of its own. It sleeps while nobody looks."""

import logging
import socket
import threading
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from wsgiref.types import WSGIApplication

from waitress import create_server, wasyncore

from edged.app.web.app import App, Live
from edged.app.web.guard import Guard
from edged.app.web.settings import WebSettings

MOST_BODY_BYTES = 300_000  # holds a library of some 100 learnt devices, and bounds the memory that reading one takes
MOST_HEADER_BYTES = 16_384
MOST_CONNECTIONS = 50
THREADS = 2
IDLE_S = 30  # a connection that says nothing for this long is closed


def serving(live: Live, settings: WebSettings) -> AbstractContextManager[None]:
    return serving_site(App(live, Guard(settings, live.household.state_dir)).wsgi, settings)


@contextmanager
def serving_site(site: WSGIApplication, settings: WebSettings) -> Iterator[None]:
    """Raises OSError if the address cannot be had."""
    logging.getLogger("waitress").setLevel(logging.ERROR)  # it warns whenever a request has to wait
    channels = dict[int, object]()
    family = socket.AF_INET6 if settings.host.version == 6 else socket.AF_INET
    address = str(settings.host), settings.port
    listener = socket.create_server(address, family=family, dualstack_ipv6=address[0] == "::")
    server = create_server(
        site,
        channels,
        sockets=[listener],
        threads=THREADS,
        connection_limit=MOST_CONNECTIONS,
        max_request_body_size=MOST_BODY_BYTES,
        max_request_header_size=MOST_HEADER_BYTES,
        inbuf_overflow=65_536,
        channel_timeout=IDLE_S,
        cleanup_interval=IDLE_S,
        asyncore_loop_timeout=IDLE_S,
        ident="edged",
    )
    thread = threading.Thread(target=server.run, name="page", daemon=True)
    thread.start()
    try:
        yield
    finally:
        server.task_dispatcher.shutdown(timeout=1)
        server.trigger.pull_trigger(lambda: wasyncore.close_all(channels))  # on its own thread, which then ends
        thread.join(1)
