"""The HTTP side that all the providers' servers share."""

import json
import socket
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from tests.support.providers.script import PATIENCE, Call, Cut, Error, Reply, Tool


class ProviderServer:
    """Answers each chat request with what `handler(call)` returns, in a thread of its own.

    That is text, a `Tool` or a list of them, a `Reply`, an `Error`, or a dict, which is sent as the forced
    tool's arguments or else as JSON text. `pages` holds the JSON of other paths, or a function that makes
    it from the request's body.
    """

    model: str
    transport = None
    tls = None
    prefix = ""
    content_type = "text/event-stream"

    def __init__(self, handler, pages=None):
        self.handler = handler
        self.pages = pages or {}
        self.calls = []
        self.other_paths = []
        self.failures = []
        self.connections = []
        self.closing = threading.Event()
        self.arrived = threading.Condition()
        self._http = _Listener(("127.0.0.1", 0), _Exchange)
        self._http.provider = self
        if self.tls:
            self._http.socket = self.tls.wrap_socket(self._http.socket, server_side=True)
        self.address = f"{'https' if self.tls else 'http'}://127.0.0.1:{self._http.server_port}"
        self.api_base = self.address + self.prefix
        threading.Thread(target=self._http.serve_forever, args=(0.02,), daemon=True).start()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.close()
        if self.failures:
            raise self.failures[0]

    def close(self):
        """Die: refuse new connections and break the open ones."""
        self.closing.set()
        self._http.shutdown()
        self._http.server_close()
        for connection in self.connections:
            with suppress(OSError):
                connection.shutdown(socket.SHUT_RDWR)

    @property
    def purposes(self):
        return [call.purpose for call in self.calls]

    def wait_for(self, purpose, count=1):
        """Block until `count` calls with this purpose have come, and give the last of them."""
        with self.arrived:
            came = self.arrived.wait_for(lambda: self.purposes.count(purpose) >= count, PATIENCE)
        assert came, f"no {purpose} among {self.purposes}"
        return [call for call in self.calls if call.purpose == purpose][count - 1]

    def as_reply(self, answer, call):
        match answer:
            case str():
                return Reply(answer)
            case Tool():
                return Reply(tools=[answer])
            case list():
                return Reply(tools=answer)
            case dict() if name := self.forced_tool(call.body):
                return Reply(tools=[Tool(name, answer)])
            case dict():
                return Reply(json.dumps(answer, ensure_ascii=False))
            case Reply() | Error():
                return answer
        raise TypeError(f"the handler gave {answer!r} for {call.purpose}")

    def is_chat(self, path):
        raise NotImplementedError

    def forced_tool(self, body):
        return None

    def document(self, reply, call):
        """Give the whole reply as JSON, when it is not to be streamed."""

    def body_frames(self, reply):
        """Give the frames of the reply's content."""
        raise NotImplementedError

    def end_frames(self, reply):
        """Give the frames that say that the reply is over."""
        raise NotImplementedError

    def error_body(self, error):
        raise NotImplementedError

    def error_frame(self, error):
        return event(error.body or self.error_body(error))


def event(data, name=None):
    return (f"event: {name}\n" if name else "") + f"data: {json.dumps(data, ensure_ascii=False)}\n\n"


class _Listener(ThreadingHTTPServer):
    request_queue_size = 128

    def handle_error(self, request, client_address):
        """Stay quiet: clients that hang up are part of the tests."""


class _Exchange(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def log_message(self, *_):
        pass

    def setup(self):
        super().setup()
        self.provider = self.server.provider
        self.provider.connections.append(self.connection)

    def do_GET(self, body=None):
        self.provider.other_paths.append(self.path)
        page = self.provider.pages.get(self.path)
        page = page(body) if callable(page) else page
        self._send_json(404 if page is None else 200, {"error": "not found"} if page is None else page)

    def do_POST(self):
        provider = self.provider
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        if not provider.is_chat(self.path.partition("?")[0]):
            self.do_GET(body)
            return
        headers = {name.lower(): value for name, value in self.headers.items()}
        call = Call(self.path, headers, body, self.connection, self.client_address[1], provider.closing)
        with provider.arrived:
            provider.calls.append(call)
            provider.arrived.notify_all()
        try:
            answer = provider.handler(call)
            if call.hung_up.is_set() or provider.closing.is_set():
                self.close_connection = True
            elif isinstance(reply := provider.as_reply(answer, call), Error):
                self._send_json(reply.status, reply.body or provider.error_body(reply), reply.headers)
            elif document := provider.document(reply, call):
                self._send_json(200, document)
            else:
                self._stream(reply, call)
        except OSError:
            call.hung_up.set()
            raise
        except Exception as failure:
            provider.failures.append(failure)
            raise

    def _send_json(self, status, data, headers=None):
        body = json.dumps(data).encode()
        self.send_response(status)
        fixed = {"Content-Type": "application/json", "Content-Length": len(body)}
        for name, value in (fixed | (headers or {})).items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(body)

    def _stream(self, reply, call):
        self.send_response(200)
        self.send_header("Content-Type", self.provider.content_type)
        self.send_header("Transfer-Encoding", "chunked")
        self.end_headers()
        for frame in self.provider.body_frames(reply):
            self.wfile.write(_chunk(frame))
        if reply.cut is Cut.STALLED:
            call.wait()
        if reply.cut in (Cut.STALLED, Cut.DROPPED):
            self.close_connection = True
            return
        ending = [] if reply.cut is Cut.QUIETLY else self.provider.end_frames(reply)
        if isinstance(reply.cut, Error):
            ending = [self.provider.error_frame(reply.cut)]
        self.wfile.write(b"".join(map(_chunk, [*ending, ""])))


def _chunk(frame):
    data = frame.encode()
    return b"%x\r\n%b\r\n" % (len(data), data)
