"""A loopback server that keeps the webhooks sent to it."""

import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread

from standardwebhooks import Webhook


class Receiver(ThreadingHTTPServer):
    """Answers with each of ``statuses`` in turn, and then with 204."""

    def __init__(self, *statuses, host="127.0.0.1", location=None, drip=False, tls=None):
        super().__init__((host, 0), _Handler)
        if tls:
            self.socket = tls.wrap_socket(self.socket, server_side=True)
        self.statuses, self.location, self.drip = list(statuses), location, drip
        self.requests, self.url = [], f"http://{host}:{self.server_port}/hook"
        Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def handle_error(self, request, client_address):
        pass  # the sender hung up, as some tests want it to

    def events(self, secret):
        """Each body, once the specification's own library has verified its signature."""
        return [Webhook(secret).verify(body, headers) for headers, body in self.requests]


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers["content-length"]))
        self.server.requests.append(({k.lower(): v for k, v in self.headers.items()}, body))
        self.send_response(self.server.statuses.pop(0) if self.server.statuses else 204)
        for _ in range(100 * self.server.drip):
            self.send_header("x-wait", "more")
            self.flush_headers()
            time.sleep(0.05)
        if self.server.location:
            self.send_header("location", self.server.location)
        self.end_headers()

    def log_message(self, *_):
        pass
