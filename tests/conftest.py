import gc
import os
import threading
import warnings
from pathlib import Path

import pytest
from click.testing import CliRunner

import radgalkeras as rg
from radgalkeras.cli import main
from tests.sky_server import SkyServer
from tfrecords_builder.util import web

if "PYTEST_XDIST_WORKER" in os.environ:  # Two workers with a thread each beat two that compete.
    os.environ.setdefault("TF_NUM_INTRAOP_THREADS", "1")


@pytest.fixture(autouse=True)
def private_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("RADGALKERAS_CACHE", str(tmp_path / "cache"))


@pytest.fixture(autouse=True, scope="module")
def free_graphs():
    """TensorFlow slows down as the traced graphs of finished tests pile up."""
    yield
    gc.collect()


@pytest.fixture(scope="session")
def real_data():
    if not (folder := os.environ.get("RADGALKERAS_TEST_DATA")):
        pytest.skip("RADGALKERAS_TEST_DATA does not name the folder of real data")
    return Path(folder)


@pytest.fixture(scope="session")
def table(tmp_path_factory):
    """The table of 120 simulated galaxies, with their FITS files beside it."""
    return rg.simulate_survey(tmp_path_factory.mktemp("galaxies"), 120)


@pytest.fixture(scope="session")
def records_folder(table, tmp_path_factory):
    folder = tmp_path_factory.mktemp("records")
    rg.build_records(table, folder)
    return folder


@pytest.fixture(scope="session")
def records(records_folder):
    return rg.load_records(records_folder)


@pytest.fixture(scope="session")
def model_file(records, tmp_path_factory):
    path = tmp_path_factory.mktemp("model") / "model.keras"
    rg.train(records, path, recipe="quick", steps=150)
    return path


@pytest.fixture(scope="session")
def classifier(model_file):
    return rg.load_classifier(model_file)


@pytest.fixture
def server(monkeypatch):
    """A local stand-in for every service that is downloaded from."""
    monkeypatch.setattr(web, "TIMEOUT_SECONDS", 1.0)
    monkeypatch.setattr(web, "FIRST_PAUSE_SECONDS", 0.0001)
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    with SkyServer() as server, warnings.catch_warnings():
        warnings.filterwarnings("ignore", module="astropy.io.votable")  # The server's own tables.
        paths = {
            "SKYVIEW": "/current/cgi/basicform.pl",
            "HIPS2FITS": "/hips2fits",
            "VIZIER": "",
            "FRDEEP": "",
        }
        for service, path in paths.items():
            monkeypatch.setenv(f"RADGALKERAS_{service}_URL", server.url + path)
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield server
        server.closing.set()
        server.shutdown()


@pytest.fixture(scope="session")
def first():
    return rg.load_classifier("first")


@pytest.fixture
def run():
    """Run a command, and give its output. Any exception that would show a traceback is raised."""

    def run(*arguments, status=0):
        result = CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)
        assert result.exit_code == status, result.output
        return result.output

    return run
