"""Stopping promptly on Ctrl-C.

Python handles a signal only between the main thread's bytecodes, so never inside compiled code or
the compiler. A second thread sees the signal at once, gives the program a moment to clean up, and
then ends it. That is safe because every file is written atomically.
"""

import os
import signal
import socket
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NoReturn

_SIGNALS = (signal.SIGINT, signal.SIGTERM)
_GRACE = 0.7  # seconds
_exiting = threading.Lock()


class _Interrupted(BaseException):
    """Unlike KeyboardInterrupt, no library catches it by name."""


@contextmanager
def stopping_on_signals() -> Iterator[None]:
    received: list[int] = []

    def interrupt(number: int, _frame: object) -> None:
        received.append(number)
        sys.unraisablehook = lambda _: None  # this may be a callback, which cannot raise
        raise _Interrupted

    def watch(listening: socket.socket, _kept_open: socket.socket) -> None:
        while (number := listening.recv(1)[0]) not in _SIGNALS:
            pass
        time.sleep(_GRACE)
        _exit(number)

    listening, waking = socket.socketpair()
    waking.setblocking(False)
    signal.set_wakeup_fd(waking.fileno())
    threading.Thread(target=watch, args=(listening, waking), daemon=True).start()
    try:
        for number in _SIGNALS:
            if signal.getsignal(number) != signal.SIG_IGN:  # as it is for a background job
                signal.signal(number, interrupt)
        yield
    finally:
        if received:  # even if a library has turned the interruption into another error
            _exit(received[0])


def _exit(number: int) -> NoReturn:
    with _exiting:
        try:
            os.write(2, b"\nInterrupted.\n")
        finally:
            os._exit(128 + number)
