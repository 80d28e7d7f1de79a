"""A real Dask scheduler and its workers, each a process of one thread, on loopback."""

import subprocess
import sys
from contextlib import contextmanager
from types import SimpleNamespace

import pytest

_LOCAL = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
_HIDE = """
import sys
class Hider:
    def find_spec(name, *_):
        if name == "dsmt":
            raise ModuleNotFoundError("No module named 'dsmt'", name=name)
sys.meta_path.insert(0, Hider)
"""


@contextmanager
def dask_cluster(folder, workers, without_dsmt=None):
    """`without_dsmt` is the role, "scheduler" or "worker", in which dsmt cannot be imported."""
    distributed = pytest.importorskip("distributed")

    def start(role, *arguments):
        hide = _HIDE if role == without_dsmt else ""
        dask = [sys.executable, "-c", hide + "from dask.__main__ import main; main()"]
        command = [*dask, role, *arguments, *_LOCAL, "--scheduler-file", "file"]
        return subprocess.Popen(command, cwd=folder, stderr=subprocess.DEVNULL)

    processes = [start("scheduler", "--port", "0")]
    processes += [start("worker", "--nthreads", "1", "--no-nanny") for _ in range(workers)]
    try:
        with distributed.Client(scheduler_file=folder / "file", timeout=120) as client:
            client.wait_for_workers(workers, timeout=120)
            address = client.scheduler.address
        yield SimpleNamespace(address=address, scheduler=processes[0], workers=processes[1:])
    finally:
        for process in processes:
            process.kill()
            process.wait()
