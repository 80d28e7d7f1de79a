"""Where the work runs, and what is said when a cluster fails."""

import os
from contextlib import ExitStack

import numpy as np
import pytest

from dsmt.core.cluster import open_cluster
from dsmt.core.errors import DsmtError
from tests.dask_cluster import dask_cluster


@pytest.fixture
def start(tmp_path, monkeypatch):
    """Gives a `Cluster`, and the processes behind it. Tasks are lambdas, which travel whole."""

    def start(workers=1, without_dsmt=None):
        processes = stack.enter_context(dask_cluster(tmp_path, workers, without_dsmt))
        cluster = stack.enter_context(open_cluster(processes.address))
        monkeypatch.setattr("dsmt.core.cluster._PATIENCE", 1)
        return cluster, processes

    with ExitStack() as stack:
        yield start


def test_a_single_thread_does_the_work_on_its_worker(start, recwarn):
    cluster, processes = start()
    items = [("a", 1), [len, "b"], (len, "c"), None]  # Dask might take these for keys or tasks
    results = cluster.map(lambda shared, item: (os.getpid(), shared, item), "model", items)
    assert results == [(processes.workers[0].pid, "model", item) for item in items]

    large = np.ones(2_000_000)
    assert cluster.map(lambda *arrays: [a.flags.writeable for a in arrays], large, [large]) == [
        [True, True]
    ]
    assert not [each for each in recwarn if "large graph" in str(each.message)]

    # The same list, in later rounds: it was unpacked once.
    note = lambda seen, item: seen.append(item) or list(seen)  # noqa: E731
    assert [cluster.map(note, [], [item]) for item in "ab"] == [[["a"]], [["a", "b"]]]

    def refuse(_, line):
        raise DsmtError(f"{line} is too long.")

    with pytest.raises(DsmtError, match=r"^line 3 is too long\.$"):
        cluster.map(refuse, None, ["line 3"])


@pytest.mark.parametrize("role", ["scheduler", "worker"])
def test_a_machine_without_dsmt(start, role):
    cluster, _ = start(without_dsmt=role)
    with pytest.raises(DsmtError, match=r"No module named .*dsmt.*every worker have dsmt \d"):
        cluster.map(lambda *_: 0, None, [1])


@pytest.mark.parametrize(("workers", "message"), [(1, "has no workers"), (3, "losing workers")])
def test_a_task_that_kills_its_workers(start, workers, message):
    cluster, _ = start(workers)
    with pytest.raises(DsmtError, match=message):
        cluster.map(lambda *_: os._exit(1), None, [1])
    with pytest.raises(DsmtError, match="has no workers"):  # 0 would end a translation early
        _ = cluster.threads


def test_a_scheduler_that_dies(start):
    cluster, processes = start()
    with pytest.raises(DsmtError, match="stopped answering"):
        cluster.map(lambda scheduler, _: os.kill(scheduler, 9), processes.scheduler.pid, [1])
