"""Work on a Dask cluster, through joblib.

What all tasks share, such as a model, travels once to each worker and is unpacked there once.
"""

import hashlib
import pickle
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import contextmanager
from functools import cached_property
from typing import Any, TypeVar

from dsmt.core.errors import DsmtError
from dsmt.core.progress import log

Item = TypeVar("Item")
Result = TypeVar("Result")

_ATTEMPTS = 3
_PATIENCE = 10  # seconds to wait for the scheduler, and for its first worker


class _Parcel:
    def __init__(self, content: Any) -> None:
        self.packed = pickle.dumps(content, protocol=4)  # arrays arrive as writable copies

    @cached_property
    def content(self) -> Any:
        return pickle.loads(self.packed)


class Cluster:
    def __init__(self, client: Any) -> None:
        self.client = client
        self._sent: dict[bytes, tuple[_Parcel, Any]] = {}  # each parcel, and a backend that has it
        self._latest: tuple[Any, bytes] = (None, b"")

    @property
    def threads(self) -> int:
        return sum(self.client.nthreads().values())

    def map(
        self, function: Callable[[Any, Item], Result], shared: Any, items: Sequence[Item]
    ) -> list[Result]:
        """``function(shared, item)`` for each item. It is run again if a worker is lost."""
        from joblib import Parallel, delayed

        for attempt in range(_ATTEMPTS):
            parcel, backend = self._send(shared, again=attempt > 0)
            try:
                tasks = (delayed(_run)(function, parcel, item) for item in items)
                return list(
                    Parallel(n_jobs=-1, backend=backend, batch_size=1, pre_dispatch="all")(tasks)
                )
            except CancelledError:
                log.warning("A worker was lost. Its share of the work is being done again.")
        raise DsmtError("The cluster keeps losing workers. Do they have enough memory?")

    def _send(self, shared: Any, again: bool) -> tuple[_Parcel, Any]:
        from joblib import parallel_config

        if again or shared is not self._latest[0]:
            parcel = _Parcel(shared)
            self._latest = shared, hashlib.sha256(parcel.packed).digest()
            if again or self._latest[1] not in self._sent:
                with parallel_config("dask", client=self.client, scatter=[parcel]) as config:
                    self._sent[self._latest[1]] = parcel, config["backend"]
        return self._sent[self._latest[1]]


@contextmanager
def open_cluster(address: str | None) -> Iterator[Cluster | None]:
    """The cluster whose scheduler is at `address`, if there is one."""
    if address is None:
        yield None
        return
    try:
        from distributed import Client
    except ImportError:
        raise DsmtError("--scheduler needs Dask. Install dsmt with its 'cluster' extra.") from None
    try:
        client = Client(address, timeout=_PATIENCE)
    except (OSError, ValueError) as error:
        raise DsmtError(f"Cannot reach a Dask scheduler at {address}: {error}") from None
    with client:
        try:
            client.wait_for_workers(1, timeout=_PATIENCE)
        except TimeoutError:
            raise DsmtError(f"The scheduler at {address} has no workers.") from None
        yield Cluster(client)


def _run(function: Callable[[Any, Item], Result], parcel: _Parcel, item: Item) -> Result:
    return function(parcel.content, item)
