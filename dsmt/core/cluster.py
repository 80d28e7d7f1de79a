"""Work on a Dask cluster.

What all tasks share, such as a model, is sent to the cluster once, and a worker unpacks its copy
once. A worker takes its copy with it when it dies, so Dask cancels the tasks that would otherwise
wait for ever on a cluster without workers.
"""

import hashlib
import pickle
import warnings
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import contextmanager
from functools import cached_property, partial
from importlib.metadata import version
from typing import Any

lazy import cloudpickle  # sends a user's functions whole, not by name
lazy from distributed import KilledWorker

from dsmt.core.errors import DsmtError
from dsmt.core.extras import needing_extra
from dsmt.core.progress import log

_ATTEMPTS = 3
_PATIENCE = 10  # seconds to wait for the scheduler, and for a worker


class _Parcel:
    def __init__(self, packed: bytes) -> None:
        self.packed = packed

    @cached_property
    def content(self) -> Any:
        return pickle.loads(self.packed)

    def __reduce__(self) -> Any:
        return _Parcel, (self.packed,)  # one worker passes it to another without its content


class Cluster:
    def __init__(self, client: Any) -> None:
        self.client, self.address = client, client.scheduler.address
        self._sent: dict[bytes, Any] = {}  # the future of each parcel, by its digest
        self._latest: tuple[Any, bytes] = (None, b"")

    @property
    def threads(self) -> int:
        """At least one."""
        self.wait_for_worker()
        return max(sum(self.client.nthreads().values()), 1)

    def wait_for_worker(self) -> None:
        if self.client.status != "running":
            raise DsmtError(f"The scheduler at {self.address} has stopped answering.")
        try:
            self.client.wait_for_workers(1, timeout=_PATIENCE)
        except TimeoutError:
            raise DsmtError(f"The scheduler at {self.address} has no workers.") from None

    def map[Item, Result](
        self, function: Callable[[Any, Item], Result], shared: Any, items: Sequence[Item]
    ) -> list[Result]:
        """``function(shared, item)`` for each item. It is run again if a worker is lost."""
        # Dask looks inside a task's arguments for keys and further tasks, but not inside a partial.
        tasks = [partial(_run, function, item) for item in items]
        for _ in range(_ATTEMPTS):
            try:
                return self._gather(tasks, self._send(shared))
            except DsmtError:
                raise
            except CancelledError, KilledWorker, OSError:
                log.warning("The cluster lost some work. Trying again.")
                self._sent.clear()
            except Exception as error:  # Dask reports a failed import under several types
                raise DsmtError(
                    f"The cluster at {self.address} failed: {error.__cause__ or error!r}. Do the "
                    f"scheduler and every worker have dsmt {version('dsmt')} and its packages?"
                ) from error
        raise DsmtError("The cluster keeps losing workers. Do they have enough memory?")

    def _gather[Result](self, tasks: list[partial[Result]], parcel: Any) -> list[Result]:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Sending large graph")  # an item is needed only once
            futures = [self.client.submit(task, parcel, pure=False) for task in tasks]
        return list(self.client.gather(futures))

    def _send(self, shared: Any) -> Any:
        """The future of a parcel that holds `shared`."""
        if shared is not self._latest[0] or self._latest[1] not in self._sent:
            packed = cloudpickle.dumps(shared, protocol=4)  # arrays arrive as writable copies
            digest = hashlib.sha256(packed).digest()
            if digest not in self._sent:
                self.wait_for_worker()
                self._sent[digest] = self.client.scatter(_Parcel(packed), hash=False)
            self._latest = shared, digest
        return self._sent[self._latest[1]]


@contextmanager
def open_cluster(address: str | None) -> Iterator[Cluster | None]:
    """The cluster whose scheduler is at `address`, if there is one."""
    if address is None:
        yield None
        return
    with needing_extra("cluster"):
        from distributed import Client
    try:
        client = Client(address, timeout=_PATIENCE, set_as_default=False)
    except (OSError, ValueError) as error:
        raise DsmtError(f"Cannot reach a Dask scheduler at {address}: {error}") from None
    with client:
        cluster = Cluster(client)
        cluster.wait_for_worker()
        yield cluster


def _run[Item, Result](
    function: Callable[[Any, Item], Result], item: Item, parcel: _Parcel
) -> Result:
    return function(parcel.content, item)
