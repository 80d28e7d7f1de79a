"""Downloads from an unreliable server on loopback."""

import hashlib
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace

import pytest

from dsmt.core.errors import DsmtError
from dsmt.corpora import downloads

BODY = b"Ein Haus\n" * 1000
FAULTS = {
    "silent": "did not answer",
    "stalled": "fell silent",
    "cut off": "breaking off",
    "busy": "503",
    "altered": "checksum",
}


@pytest.fixture
def server(tmp_path, monkeypatch):
    """Commits each of its `faults` once, and then behaves."""
    faults, finished = [], threading.Event()

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            fault = faults.pop() if faults else None
            if fault != "silent":
                self.send_response(503 if fault == "busy" else 200)
                self.send_header("Content-Length", str(len(BODY)))
                self.end_headers()
                body = BODY[:100] if fault in ("stalled", "cut off") else BODY
                self.wfile.write(body.upper() if fault == "altered" else body)
            if fault in ("silent", "stalled"):
                finished.wait(20)

    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setattr(downloads, "TIMEOUT", 0.5)
    monkeypatch.setattr("pooch.core.time", SimpleNamespace(sleep=lambda _: None))
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as http:
        threading.Thread(target=http.serve_forever, args=[0.01], daemon=True).start()
        url = f"http://127.0.0.1:{http.server_port}/corpus.txt?raw=1"
        checksum = f"sha256:{hashlib.sha256(BODY).hexdigest()}"
        yield SimpleNamespace(faults=faults, fetch=lambda: downloads.fetch(url, checksum, tmp_path))
        finished.set()
        http.shutdown()


@pytest.mark.parametrize("fault", FAULTS)
def test_a_passing_fault_is_survived_and_a_lasting_one_is_named(server, tmp_path, fault):
    server.faults += [fault] * (downloads.RETRIES + 2)
    with pytest.raises(DsmtError, match=FAULTS[fault]):
        server.fetch()
    assert server.faults == [fault] and not list(tmp_path.glob("*/*"))
    path = server.fetch()
    assert (path.name, path.read_bytes(), server.faults) == ("corpus.txt", BODY, [])
