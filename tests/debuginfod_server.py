"""A debuginfod server on loopback."""

import http.server
import threading
from contextlib import contextmanager

from made_recordings import build_id_of


@contextmanager
def debuginfod_server(*binaries):
    """It has these files as debug files. Gives its URL, and the paths that were asked for."""
    requests, known = [], {f"/buildid/{build_id_of(binary)}/debuginfo": binary for binary in binaries}

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            requests.append(self.path)
            body = known[self.path].read_bytes() if self.path in known else b""
            self.send_response(200 if body else 404)
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

    with http.server.HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}", requests
        finally:
            server.shutdown()
