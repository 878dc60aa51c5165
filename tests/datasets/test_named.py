import hashlib
import socket
import threading
from collections import Counter
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from tsbm.datasets import anatomy, cmu, load
from tsbm.datasets.checksums import SHA256


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.asked.append(self.path)
        body = self.server.files.get(self.path)
        if body is None:
            self.send_error(404)
            return
        self.send_response(200)
        self.send_header("Content-Length", str(len(body) + self.server.withheld))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *args):
        pass


@pytest.fixture(autouse=True)
def server(monkeypatch, tmp_path, asf_text, amc_text):
    """A mirror on loopback, which every test here gets, so that none can reach the real addresses."""
    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.files = {"/cmu07/07.asf": asf_text.encode(), "/cmu07/07_01.amc": amc_text.encode()}
        server.asked, server.withheld = [], 0
        monkeypatch.delenv("TSBM_DATA", raising=False)
        monkeypatch.setenv("TSBM_CACHE", str(tmp_path / "cache"))
        monkeypatch.setenv("TSBM_MIRROR", f"http://127.0.0.1:{server.server_port}/")
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        threading.Thread(target=server.serve_forever, args=(0.005,)).start()
        yield server
        server.shutdown()


def cached(tmp_path):
    return sorted(file.name for file in tmp_path.glob("cache/*/*"))


def test_a_trial_is_downloaded_once(server, caplog):
    first, again = cmu(7, 1), cmu("07", ["01"], fps=60)
    assert [(clip.label, len(clip), clip.fps) for clip in first + again] == [
        ("07_01", 3, 120),
        ("07_01", 3, 60),
    ]
    assert server.asked == ["/cmu07/07.asf", "/cmu07/07_01.amc"]
    assert caplog.text.count("Downloading 2 files") == 1


def test_checksums_guard_the_download_and_the_cache(server, monkeypatch, amc_text, tmp_path, refusal):
    digest = hashlib.sha256(amc_text.replace("\n", "\r\n").encode()).hexdigest()
    monkeypatch.setitem(SHA256, "cmu07/07_01.amc", digest)
    server.files["/cmu07/07_01.amc"] = amc_text.replace("1.5", "2.5").encode()
    assert "07_01.amc: the download's checksum is wrong" in refusal(cmu, 7, 1)
    assert cached(tmp_path) == ["07.asf"]
    server.files["/cmu07/07_01.amc"] = amc_text.encode()
    assert cmu(7, 1)[0].values[1, 0] == 1.5
    (tmp_path / "cache/cmu07/07_01.amc").write_text(amc_text.replace("1.5", "2.5"))
    assert cmu(7, 1)[0].values[1, 0] == 1.5


def test_failed_downloads_leave_nothing_behind(server, tmp_path, refusal):
    assert "07_02.amc: the server answered 404" in refusal(cmu, 7, 2)
    server.files["/cmu07/07_02.amc"] = b"<html>Sign in to this network</html>"
    assert "not motion capture" in refusal(cmu, 7, 2)
    server.withheld = 100
    assert "no complete answer" in refusal(cmu, 7, 1)
    assert cached(tmp_path) == ["07.asf"]


def test_a_server_that_is_down(monkeypatch, refusal):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        monkeypatch.setenv("TSBM_MIRROR", f"http://127.0.0.1:{deaf.getsockname()[1]}")
        assert "check the connection, or set TSBM_DATA" in refusal(load, "cmu-styles")


def test_a_cache_that_cannot_be_written(put, refusal):
    put("cache", "a file in the way")
    assert "TSBM_CACHE" in refusal(cmu, 7, 1)


def test_a_data_folder_stops_all_downloads(server, monkeypatch, put, tmp_path, refusal):
    put("data/cmu07/07_01.bvh")
    monkeypatch.setenv("TSBM_DATA", str(tmp_path / "data"))
    assert len(cmu(7, 1)[0]) == 4
    assert "137.asf: no such file" in refusal(load, "cmu-styles")
    assert not server.asked


def test_wrong_names_and_numbers(refusal):
    assert "walkers, cmu-styles, cmu-walk-run" in refusal(load, "cmu")
    assert "whole number" in refusal(cmu, "../x", 1)
    assert "whole number" in refusal(cmu, 7, [1.5])
    assert "No trial" in refusal(cmu, 7, [])


def test_the_built_in_set_needs_no_download(server):
    assert len({clip.label for clip in load("walkers")}) >= 4
    assert not server.asked


def test_the_real_sets_pass_their_checksums_and_are_labelled_right(server, real_data, monkeypatch):
    server.files = {f"/{name}": (real_data / name).read_bytes() for name in SHA256}
    styles, gaits = load("cmu-styles"), load("cmu-walk-run")
    assert sorted(server.asked) == sorted(server.files)
    assert [clip.label for clip in styles][::3] == ["cat", "drunk", "normal", "strong"]
    assert Counter(clip.label for clip in gaits) == {"walk": 23, "run": 10}
    for clip in gaits:
        speed = abs(clip.values[-1, 2] - clip.values[1, 2]) * clip.metres_per_unit / clip.duration
        assert (speed > 2.2) == (clip.label == "run")
    assert {(clip.up, len(anatomy.feet(clip)), clip.fps) for clip in styles + gaits} == {("y", 2, 120)}
    monkeypatch.setenv("TSBM_DATA", str(real_data))
    assert cmu(137, 29)[0].values.tobytes() == styles[6].values.tobytes()
