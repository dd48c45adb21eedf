"""Sweeps that are quick or endless as a test needs, and their processes."""

import contextlib
import json
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import yaml
from distributed import Client

from support.command import COMMAND, eventually
from support.scenarios import act, after, car, lane, succeed, teleport, write

ENDLESS = 1e8  # s
FLAGS = "--step=0.05", "--timeout=1e9", "--json"
LOOPBACK = "--host=127.0.0.1", "--no-dashboard", "--dashboard-address=127.0.0.1:0"


def sweep(folder, seconds, **more):
    """Write a scenario whose variants succeed after these times."""
    folder.mkdir(exist_ok=True)
    path = write(folder, {"a": (car(), teleport(lane(204, 10)))}, act(succeed(after("END"))), name="s.yaml", **more)
    modifiers = {"ScenarioModifiers": {"ScenarioModifier": [{"name": "END", "list": list(seconds)}]}}
    path.write_text(path.read_text() + yaml.safe_dump(modifiers))
    return path


def rows(text):
    """Return the results in the sweep's order, less what differs from one time to the next."""
    found = [row for row in map(json.loads, text.splitlines()) if "verdict" in row]
    kept = [{key: value for key, value in row.items() if key not in ("wall_time", "run", "inputs")} for row in found]
    return sorted(kept, key=lambda row: (row["scenario"], row["variant"]))


def files(folder):
    return {str(path.relative_to(folder)): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@contextlib.contextmanager
def running(*words, **options):
    command = [*COMMAND, "run", *FLAGS, *map(str, words)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True, **options) as process:
        try:
            yield process
        finally:
            process.kill()


def writer_of(folder, variant, other_than=None):
    """Wait until a process writes this variant's trace, and return its id, which is in the draft's name.

    Tests send signals to it, so it must prove to have that draft open.
    """

    def writers():
        for draft in folder.rglob(f".s_{variant}.trace.csv.*.part"):
            pid = int(draft.name.split(".")[-3])
            opened = Path(f"/proc/{pid}/fd").glob("*") if pid != other_than else ()
            if draft.stat().st_size and any(map(draft.samefile, opened)):
                yield pid

    def is_there():
        with contextlib.suppress(FileNotFoundError, ProcessLookupError):
            found.update(writers())
        return found

    found = set()
    eventually(is_there, 120)
    return found.pop()


@contextlib.contextmanager
def dask_cluster(folder):
    """Start a scheduler and two workers as a user does."""
    with contextlib.ExitStack() as scope:

        def start(*words):
            command = [sys.executable, "-m", "dask", *map(str, words), *LOOPBACK]
            process = scope.enter_context(subprocess.Popen(command, cwd=folder, stderr=subprocess.DEVNULL))
            scope.callback(process.kill)
            return process

        note = folder / "scheduler.json"
        scheduler = start("scheduler", "--port=0", "--scheduler-file", note)
        eventually(lambda: note.exists() and note.read_text().rstrip().endswith("}"), 60)
        address = json.loads(note.read_text())["address"]
        for _ in range(2):
            start("worker", address, "--nthreads=1", "--no-nanny", "--local-directory", folder)
        client = scope.enter_context(Client(address, set_as_default=False))
        client.wait_for_workers(2, timeout=60)
        yield SimpleNamespace(flag=f"--scheduler={address}", client=client, scheduler=scheduler, folder=folder)
