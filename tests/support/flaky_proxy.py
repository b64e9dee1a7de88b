"""An HTTP proxy before a lab control host, which fails one request in five, and the first try of every POST."""

import contextlib
import http.client
import itertools
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlsplit


class _Handler(BaseHTTPRequestHandler):
    def _serve(self):
        proxy, url = self.server, urlsplit(self.path)
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        if url.hostname != proxy.control.address:
            self.send_error(403)
            return
        is_new = self.command == "POST" and (url.path, body) not in proxy.posts
        proxy.posts.add((url.path, body))
        failure = None
        if next(proxy.count) % 5 == 0 or is_new:
            failure = next(proxy.statuses[self.command == "POST"])
            proxy.failed.append((self.command, failure))
        if failure in (None, 504):  # After a 504 the request has taken effect.
            with contextlib.closing(http.client.HTTPConnection(url.netloc, timeout=300)) as upstream:
                upstream.request(self.command, f"{url.path}?{url.query}".rstrip("?"), body, dict(self.headers))
                answer = upstream.getresponse()
                content = answer.read()
        if failure:
            self.send_error(failure)
            return
        self.send_response_only(answer.status)
        for name, value in answer.getheaders():
            if name.lower() not in ("transfer-encoding", "connection"):
                self.send_header(name, value)
        self.end_headers()
        self.wfile.write(content)

    do_GET = do_POST = do_PUT = do_DELETE = _serve

    def log_message(self, *_):
        pass


@contextlib.contextmanager
def before(control):
    """Yields the environment that sends a program through it, and the list of each failure's method and status."""
    with ThreadingHTTPServer(("127.0.0.1", 0), _Handler) as proxy:
        proxy.control, proxy.count, proxy.posts, proxy.failed = control, itertools.count(1), set(), []
        proxy.statuses = itertools.cycle((500, 502, 503, 504)), itertools.cycle((502, 504))
        threading.Thread(target=proxy.serve_forever).start()
        try:
            yield {"http_proxy": f"http://127.0.0.1:{proxy.server_port}", "no_proxy": ""}, proxy.failed
        finally:
            proxy.shutdown()
