"""Puts TLS before a port of a lab host."""

import contextlib
import select
import socket
import socketserver
import ssl
import threading

from tests.lab.settings import GATEWAY


class _Handler(socketserver.BaseRequestHandler):
    def handle(self):
        with (
            contextlib.suppress(OSError),
            self.server.context.wrap_socket(self.request, server_side=True) as client,
            socket.create_connection(self.server.target) as server,
        ):
            other = {client: server, server: client}
            while data := (ready := select.select(list(other), [], [])[0][0]).recv(1 << 16):
                other[ready].sendall(data)


@contextlib.contextmanager
def before(host, port, authority, directory):
    """Yields its URL, at which it shows a certificate from the authority."""
    texts = authority.issue(GATEWAY)
    (chain := directory / "proxy.pem").write_text(texts["tls.crt"] + texts["tls.key"])
    with socketserver.ThreadingTCPServer((GATEWAY, 0), _Handler) as proxy:
        proxy.target, proxy.daemon_threads = (host.address, port), True
        proxy.context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        proxy.context.load_cert_chain(chain)
        threading.Thread(target=proxy.serve_forever).start()
        try:
            yield f"https://{GATEWAY}:{proxy.server_address[1]}"
        finally:
            proxy.shutdown()
