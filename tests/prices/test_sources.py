import hashlib
import socket
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace

import pytest

from replicate.errors import ReplicateError
from replicate.prices import download
from replicate.prices.sources import DataUnavailable, fetch_all, load_later_years, load_series, pins

COMMIT = "a" * 40
HEADER = "date,close,volume\n"
FILES = {
    "first choice": HEADER + "2018-12-27,1,100\n2018-12-28,2,200\n2019-01-02,3,300\n",
    "mirror": HEADER + "2018-12-27,1.5,100\n2018-12-28,2.5,200\n",
    "later years": HEADER + "2018-12-28,9,2\n2019-01-02,4,3\n2025-06-30,5,4\n2025-07-01,6,5\n",
}


@pytest.fixture
def server(monkeypatch, tmp_path):
    """Pins for one series, X, and a server of its files. A test may change what it serves."""
    toml = "".join(
        f'[[source]]\nrole = "{role}"\nrepo = "owner/repo"\ncommit = "{COMMIT}"\nlicence = ""\n'
        f'vendor = ""\nquirks = ""\nvolume_factor = {100 if role == "later years" else 1}\n'
        f'[[source.file]]\nseries = "X"\npath = "{role}.csv"\nfirst = 2018-12-27\n'
        f'last = 2019-01-02\nsha256 = "{hashlib.sha256(text.encode()).hexdigest()}"\n'
        for role, text in FILES.items()
    )
    (tmp_path / "data").mkdir()
    (tmp_path / "data" / "sources.toml").write_text(toml)
    monkeypatch.setattr("replicate.prices.pins.content_root", lambda: tmp_path)
    monkeypatch.delenv("REPLICATE_DATA", raising=False)
    state = SimpleNamespace(files=dict(FILES), asked=[], cut_off=False)

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            name = self.path.removeprefix(f"/owner/repo/{COMMIT}/")
            role = name.removesuffix(".csv").replace("%20", " ")
            state.asked.append(role)
            if role not in state.files:
                self.send_error(404)
                return
            body = state.files[role].encode()
            self.send_response(200)
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body[:10] if state.cut_off else body)

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as http:
        threading.Thread(target=http.serve_forever, args=[0.01], daemon=True).start()
        monkeypatch.setattr(download, "BASE_URL", f"http://127.0.0.1:{http.server_port}")
        yield state
        http.shutdown()


def files_in(folder):
    return sorted(path.name for path in folder.rglob("*") if path.is_file())


def test_a_series_is_downloaded_once_and_in_silence(server, capfd, caplog):
    for _ in range(2):
        loaded = load_series("X")
        assert list(loaded.prices["close"]) == [1, 2, 3]
    assert ([pin.role for pin in loaded.pins], loaded.mirrored) == (["first choice"], False)
    assert server.asked == ["first choice"]
    assert capfd.readouterr() == ("", "")
    assert not caplog.records


def test_the_mirror_stands_in_for_a_file_that_is_gone(server):
    del server.files["first choice"]
    loaded = load_series("X")
    assert loaded.mirrored
    assert list(loaded.prices["close"]) == [1.5, 2.5]


def test_a_wrong_checksum_is_an_error_and_never_a_fallback(server, tmp_path):
    server.files["first choice"] += "2019-01-03,4,400\n"
    with pytest.raises(ReplicateError, match="checksum") as error:
        load_series("X")
    assert not isinstance(error.value, DataUnavailable)
    assert server.asked == ["first choice"]
    assert files_in(tmp_path / "cache") == []


def test_a_classroom_folder_serves_without_a_network_and_is_checked(server, monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    fetch_all(tmp_path / "class")
    server.asked.clear()
    monkeypatch.setenv("REPLICATE_DATA", "class")
    assert list(load_series("X").prices["close"]) == [1, 2, 3]
    assert not (tmp_path / "cache").exists()

    (tmp_path / "class/owner/repo/first choice.csv").write_text(FILES["mirror"])
    with pytest.raises(ReplicateError, match=r"first choice\.csv does not match its checksum"):
        load_series("X")
    assert server.asked == []


def test_nothing_to_be_had_is_one_line(server):
    server.files.clear()
    with pytest.raises(DataUnavailable, match=r"^X .*HTTP 404.*REPLICATE_DATA.*$"):
        load_series("X")


def test_a_host_that_never_answers_is_waited_for_once(server, monkeypatch):
    monkeypatch.setattr(download, "ANSWER_SECONDS", 0.5)
    with socket.create_server(("127.0.0.1", 0)) as silent:
        monkeypatch.setattr(download, "BASE_URL", f"http://127.0.0.1:{silent.getsockname()[1]}")
        started = time.monotonic()
        for _ in range(10):
            with pytest.raises(DataUnavailable, match="no connection"):
                load_series("X")
        assert time.monotonic() - started < 4


def test_a_broken_download_leaves_no_file_and_the_next_run_completes(server, tmp_path):
    server.cut_off = True
    with pytest.raises(DataUnavailable, match="3 of 3 files"):
        fetch_all()
    assert files_in(tmp_path / "cache") == []
    server.cut_off = False
    download._unanswered.clear()
    assert len(files_in(fetch_all())) == 3


def test_a_fetch_goes_on_past_a_missing_file_and_resumes(server):
    del server.files["first choice"]
    with pytest.raises(DataUnavailable, match="1 of 3 files"):
        fetch_all()
    server.files, server.asked = FILES, []
    fetch_all()
    assert server.asked == ["first choice"]


def test_fetches_may_overlap(server, tmp_path):
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(fetch_all, [tmp_path / "class"] * 4))
    written = {path.stem: path.read_text() for path in (tmp_path / "class/owner/repo").iterdir()}
    assert written == FILES


def test_later_years_take_over_in_2019_in_the_first_files_units(server):
    loaded = load_later_years("X")
    assert loaded.prices.to_dict("list") == {"close": [1, 2, 4, 5], "volume": [100, 200, 300, 400]}
    assert [pin.role for pin in loaded.pins] == ["first choice", "later years"]


@pytest.mark.parametrize("name", ["600823.SH", "GAZP 5-minute"])
def test_some_series_have_no_later_years(name):
    assert load_later_years(name) is None


def test_an_unknown_name_lists_the_known_ones():
    with pytest.raises(ReplicateError, match=r"'600641'.*600641\.SH"):
        load_series("600641")


def test_each_series_has_a_first_choice_and_one_file_a_role():
    keys = [(pin.series, pin.role) for pin in pins()]
    assert len(set(keys)) == len(keys)
    assert all((series, "first choice") in keys for series, _ in keys)
