"""Stop training at random moments, resume it, and compare the model with an undisturbed run's.

    python experiments/resume.py [--kill 20] [--interrupt 5] [--fill 3] [-- ARGUMENTS OF TRAIN]

A run is killed, sent Ctrl-C, or given a limit on the size of its files. Each trains over an earlier
model, which must still translate after the stop. The default corpus is the toy one. POSIX only.
"""

import argparse
import json
import random
import resource
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

import dsmt
from dsmt.corpora.toy import toy_corpus

_PROMPT = 2.0  # seconds in which Ctrl-C must take effect
# The command, with checkpoints so frequent that a short run meets some.
_DSMT = """
import dsmt.cli.main, dsmt.core.checkpoint
dsmt.core.checkpoint.INTERVAL = 0.1
dsmt.cli.main.main()
"""
_QUICK = ["search.beam=30", "tune.kbest=20", "retune.kbest=20"]


class Trials:
    def __init__(self, arguments: Sequence[str], folder: Path) -> None:
        self.model, self.work, self.earlier = folder / "model", folder / "work", folder / "earlier"
        self.command = [sys.executable, "-c", _DSMT, "train", *arguments]
        self.command += ["-o", str(self.model), "--work", str(self.work)]
        dsmt.train([("old", "earlier")], output=self.earlier, recipe="dense", jobs=1)
        began = time.monotonic()
        self.expected = self._finish()
        self.seconds = time.monotonic() - began
        self.sizes = sorted({path.stat().st_size for path in self.work.glob("*/*")})

    def signal(self, number: signal.Signals, share: float) -> str:
        """Send a signal once a `share` of a run has passed."""
        while True:
            began, run = time.monotonic(), self._start()
            with suppress(subprocess.TimeoutExpired):
                run.communicate(timeout=share * self.seconds)
            sent = time.monotonic()
            if run.returncode is None:
                break
            assert run.returncode == 0
            self.seconds = sent - began  # it ended first, so try again
        run.send_signal(number)
        messages, delay = run.communicate()[1], time.monotonic() - sent
        assert delay < _PROMPT and run.returncode in (0, -number, 128 + number), (delay, messages)
        return f"{number.name} at {share:.0%}, gone in {delay:.2f} s: {self._resume(messages)}"

    def fill(self, limit: int) -> str:
        """Let no file grow past `limit` bytes."""
        run = self._start(limit)
        messages = run.communicate()[1]
        assert run.returncode == 1 and "too large" in messages, messages
        return f"files of {limit:,} bytes: {self._resume(messages)}"

    def _start(self, limit: int = resource.RLIM_INFINITY) -> subprocess.Popen[str]:
        for folder in (self.model, self.work):
            shutil.rmtree(folder)
        shutil.copytree(self.earlier, self.model)
        prepare = partial(_prepare_child, limit)
        return subprocess.Popen(self.command, stderr=subprocess.PIPE, text=True, preexec_fn=prepare)

    def _resume(self, messages: str) -> str:
        assert "Traceback" not in messages, messages
        translation = dsmt.load(self.model).translate("old").text
        is_new = identity(self.model) == self.expected
        assert is_new or translation == "earlier"
        kept = len(list(self.work.glob("*[0-9a-f]/cost.json")))
        within = " and a checkpoint" if any(self.work.glob("unfinished-*/[0-9]*")) else ""
        assert self._finish() == self.expected, "the resumed model differs"
        return f"resumed from {kept} stages{within} to the same model"

    def _finish(self) -> dict[str, Any]:
        run = subprocess.run(self.command, capture_output=True, text=True)
        assert run.returncode == 0, run.stderr
        assert len(list(self.model.iterdir())) == 2, "something was left behind"
        return identity(self.model)


def identity(model: Path) -> dict[str, Any]:
    """A model's recipe, its record and the checksum of each file: all but how long it took."""
    manifest: dict[str, Any] = json.loads((model / "model.json").read_bytes())
    record = {key: value for key, value in manifest["record"].items() if "seconds" not in key}
    return manifest | {"checksum": None, "record": record}


def _prepare_child(limit: int) -> None:
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # a background job would inherit deafness to it
    resource.setrlimit(resource.RLIMIT_FSIZE, (limit, limit))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for option, default in {"--kill": 20, "--interrupt": 5, "--fill": 3, "--seed": 0}.items():
        parser.add_argument(option, type=int, default=default)
    parser.add_argument("train", nargs="*")
    arguments = parser.parse_args()
    draw = random.Random(arguments.seed)
    with tempfile.TemporaryDirectory() as folder:
        toy = Path(folder, "toy.tsv")
        toy.write_text("".join(f"{s}\t{t}\n" for s, t in toy_corpus(250, seed=1)), "utf-8")
        default = [str(toy), "--jobs", "2", *(f"--set={setting}" for setting in _QUICK)]
        trials = Trials(arguments.train or default, Path(folder))
        print(f"An undisturbed run takes {trials.seconds:.1f} s.")
        for number in [signal.SIGKILL] * arguments.kill + [signal.SIGINT] * arguments.interrupt:
            print(trials.signal(number, draw.uniform(0.25, 0.95)), flush=True)
        for size in draw.sample(trials.sizes, arguments.fill):
            print(trials.fill(size - 1), flush=True)


if __name__ == "__main__":
    main()
