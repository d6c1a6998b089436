"""A web site on loopback."""

import threading
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

ARTICLE = """<html><head><title>Tides</title></head><body>
<nav><a href="/">Home</a> <a href="/login">Sign in to our newsletter</a></nav>
<article><h1>Tides at Incheon</h1>
<p>The spring tide at Incheon (인천) reaches nine metres, which is among the largest ranges in Asia, and the
harbour has locks for that reason. Ships wait outside for the water to rise before they may come in.</p>
<p>The mud flats that the ebb uncovers stretch for kilometres, and are crossed on foot by those who gather
shellfish. The <a href="/tables">tide tables</a> are published every year by the harbour's office.</p>
</article><footer>All rights reserved. Cookie settings.</footer></body></html>"""


class Site(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.pages = {}
        self.requests = []

    def add(self, path, body="", kind="text/html; charset=utf-8", status=200, **headers):
        body = body.encode() if isinstance(body, str) else body
        headers = {name.replace("_", "-"): value for name, value in headers.items()}
        self.pages[path] = (status, {"Content-Type": kind, **headers}, body)
        return self.address(path)

    def address(self, path="", host="127.0.0.1"):
        return f"http://{host}:{self.server_port}{path}"


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.requests.append((self.headers["Host"].rpartition(":")[0], self.path))
        status, headers, body = self.server.pages.get(self.path.partition("?")[0], (404, {}, b""))
        self.send_response(status)
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()
        with suppress(ConnectionError):
            self.wfile.write(body if self.command == "GET" else b"")

    do_HEAD = do_GET

    def log_message(self, *_):
        pass


@contextmanager
def serving():
    with Site() as site:
        threading.Thread(target=site.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield site
        finally:
            site.shutdown()
