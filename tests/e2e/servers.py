"""Servers on the host's loopback, for a sandbox to reach or be refused."""

import contextlib
import json
import socket
import socketserver
import ssl
import threading
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer


@contextlib.contextmanager
def serving(server):
    server.port = server.server_address[1]
    server.daemon_threads = True
    threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
    try:
        yield server
    finally:
        server.shutdown()
        server.server_close()


def web_server(directory, certificate=None):
    """Serves files; /echo gives back the request, and /to/URL redirects. `seen` lists requests."""

    class Handler(SimpleHTTPRequestHandler):
        def __init__(self, *details):
            super().__init__(*details, directory=directory)

        def log_message(self, *details):
            pass

        def do_GET(self):
            server.seen.append((self.command, self.path, dict(self.headers)))
            body = self.rfile.read(int(self.headers.get("Content-Length", 0))).decode()
            if "/to/" not in self.path and "/echo" not in self.path:
                return super().do_GET()
            self.send_response(302 if "/to/" in self.path else 200)
            self.send_header("Location", self.path.partition("/to/")[2].replace("@", "http://"))
            self.end_headers()
            self.wfile.write(json.dumps({"method": self.command, "body": body}).encode())

        do_POST = do_GET

    server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    server.seen = []
    if certificate:
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(certificate)
        server.socket = context.wrap_socket(server.socket, server_side=True)
    return serving(server)


def tcp_server(talk, address="127.0.0.1"):
    """Calls talk(socket) for each connection."""

    class Server(socketserver.ThreadingTCPServer):
        address_family = socket.AF_INET6 if ":" in address else socket.AF_INET
        request_queue_size = 2048

        def finish_request(self, request, client_address):
            talk(request)

    return serving(Server((address, 0), None))


def read_all(link):
    return b"".join(iter(lambda: link.recv(65536), b""))


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]
