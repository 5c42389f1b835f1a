"""Every download here goes to a server that the test starts on loopback."""

import gzip
import threading
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler
from types import SimpleNamespace

import pytest

import wherefrom
from tests.api.test_reference import run_example
from wherefrom import InputError

pytest.importorskip("pooch")


@pytest.fixture
def server(study, tmp_path, monkeypatch):
    folder, requests = tmp_path / "served", []
    folder.mkdir()
    (folder / "go-basic.obo").write_bytes(study.ontology.read_bytes())
    (folder / "MOUSE-mod.gaf.gz").write_bytes(gzip.compress(study.annotations.read_bytes()))

    class Handler(SimpleHTTPRequestHandler):
        def log_request(self, *_):
            requests.append(self.path)

    with HTTPServer(("127.0.0.1", 0), partial(Handler, directory=folder)) as http:
        url = f"http://127.0.0.1:{http.server_port}/"
        monkeypatch.setattr("wherefrom.api.fetch.ONTOLOGY_URL", url + "go-basic.obo")
        monkeypatch.setattr("wherefrom.api.fetch.ANNOTATIONS_URL", url)
        monkeypatch.delenv("WHEREFROM_GO_MIRROR", raising=False)
        monkeypatch.setenv("WHEREFROM_CACHE", str(tmp_path / "cache"))
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        threading.Thread(target=partial(http.serve_forever, 0.01), daemon=True).start()
        yield SimpleNamespace(url=url, folder=folder, requests=requests)
        http.shutdown()


def test_files_are_fetched_once_and_enrich_finds_them(study, server, command, tmp_path):
    with pytest.raises(InputError, match="wherefrom fetch mouse"):
        wherefrom.enrich(study.assigned, species="mouse")
    for name in ("mouse", "Mus musculus"):
        done = command("fetch", name, "-o", tmp_path / "record")
        assert done.exit_code == 0, done.stderr
    assert wherefrom.enrich(study.assigned, species="mouse").summary["groups"] == 3
    assert server.requests == ["/go-basic.obo", "/MOUSE-mod.gaf.gz"]


def test_the_example_runs(server):
    run_example(wherefrom.fetch)


@pytest.mark.parametrize("fault", ["missing", "cut short", "login page"])
def test_a_failed_update_keeps_the_cached_files(server, fault):
    files = wherefrom.fetch("mouse", mirror=server.url)
    before = {path: path.read_bytes() for path in files.ontology.parent.iterdir()}
    (server.folder / "go-basic.obo").write_text("[Term]\nid: GO:1\n")
    served = server.folder / "MOUSE-mod.gaf.gz"
    served.write_bytes(served.read_bytes()[:-200] if fault == "cut short" else b"<html>Sign in</html>")
    if fault == "missing":
        served.unlink()
    with pytest.raises(InputError, match="Could not download" if fault == "missing" else "cache is unchanged"):
        wherefrom.fetch("mouse", mirror=server.url, update=True)
    assert {path: path.read_bytes() for path in files.ontology.parent.iterdir()} == before


def test_an_unknown_species_lists_the_known_ones(server, command):
    done = command("fetch", "unicorn")
    assert (done.exit_code, server.requests) == (2, [])
    assert "zebrafish" in done.stderr
