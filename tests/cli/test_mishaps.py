"""Each writing command is killed, stopped, and left without room, over an earlier result."""

import multiprocessing
import os
import resource
import shutil
import signal
import sys

import pytest

import radgalkeras as rg
from radgalkeras.cli import main

# Forked from a process that has only imported TensorFlow, a command starts at once.
PROCESSES = multiprocessing.get_context("forkserver")
PROCESSES.set_forkserver_preload(
    ["radgalkeras.reproduce.demo", "radgalkeras.reports.plots", "tests.cli.test_mishaps"]
)

COMMANDS = {
    "build-records": "{table} --out out/records --overwrite",
    "inspect": "out/records --sheet out/sheet.png --overwrite",
    "train": "out/records --out out/model.keras --from out/parent.keras --steps 1 --overwrite",
    "evaluate": "out/model.keras out/records --out out/report --overwrite",
    "predict": "out/model.keras {table} --out out/classes.csv --overwrite",
    "export": "out/model.keras --out out/serving",
}
RESULTS = (
    "sheet.png model.curves.png report/metrics.json report/report.html classes.csv serving/1/x"
)


@pytest.fixture(scope="module")
def earlier(records, records_folder, tmp_path_factory):
    from tests import tiny

    folder = tmp_path_factory.mktemp("earlier")
    shutil.copytree(records_folder, folder / "records")
    model = rg.Classifier.wrap(tiny.network(), rg.Views(4, 60), records["train"][:8])
    model.save(folder / "model.keras")
    model.save(folder / "parent.keras")
    for name in RESULTS.split():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text("an earlier result")
    return folder


def results(folder):
    """What a user would open: all but hidden staging, and the files from which a run resumes."""
    return {
        path.relative_to(folder): path.read_bytes()
        for path in folder.rglob("*")
        if path.is_file() and path.suffix not in (".checkpoint", ".progress")
        if not any(part.startswith(".") for part in path.relative_to(folder).parts)
    }


def suffer(mishap, arguments, folder, renames_first):
    os.chdir(folder)
    os.dup2(os.open("errors", os.O_WRONLY | os.O_CREAT), 2)
    renames = []

    def strike(event, details):
        if event == "os.rename" and ".partial" in str(details):
            renames.append(details)
            if len(renames) == renames_first + 1:
                os.kill(os.getpid(), mishap)

    if mishap == "full":
        resource.setrlimit(resource.RLIMIT_FSIZE, (9000, 9000))
    else:
        sys.addaudithook(strike)
    main(arguments)


def outcome(command, mishap, earlier, table, tmp_path, renames_first=0):
    shutil.copytree(earlier, tmp_path / "out")
    arguments = [command, *COMMANDS[command].format(table=table).split()]
    process = PROCESSES.Process(target=suffer, args=(mishap, arguments, tmp_path, renames_first))
    process.start()
    process.join()
    assert results(tmp_path / "out") == results(earlier)
    errors = (tmp_path / "errors").read_text()
    assert "Traceback" not in errors
    return process.exitcode, errors


@pytest.mark.parametrize("command", COMMANDS)
def test_killed_with_all_written_but_not_yet_in_place(command, earlier, table, tmp_path):
    checkpoints = int(command == "train")
    status, _ = outcome(command, signal.SIGKILL, earlier, table, tmp_path, checkpoints)
    assert status == -signal.SIGKILL


def test_stopped_while_files_change_places(earlier, table, tmp_path):
    status, errors = outcome("build-records", signal.SIGTERM, earlier, table, tmp_path, 6)
    assert status == 1 and "earlier results are untouched" in errors


@pytest.mark.parametrize("command", COMMANDS)
def test_no_room(command, earlier, table, tmp_path):
    status, errors = outcome(command, "full", earlier, table, tmp_path)
    assert status == 1 and "Error: out/" in errors and "make room" in errors
    assert not list(tmp_path.rglob(".*partial*"))
