"""The commands, as typed: in this process where that will do, else in one of their own."""

import gzip
import json
import os
import select
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest
from click.testing import CliRunner
from sacrebleu.metrics import BLEU, CHRF, TER

from dsmt.cli.main import command
from dsmt.core.files import read_lines
from dsmt.core.progress import log

posix = pytest.mark.skipif(os.name != "posix", reason="needs signals and resource limits")
DSMT = [sys.executable, "-m", "dsmt"]


@pytest.fixture
def dsmt(tmp_path, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(Path(__file__).parents[2]))
    monkeypatch.chdir(tmp_path)
    Path("de").write_text("Das Haus\nDas Buch\nEin Buch\n")
    Path("en").write_text("The house\nThe book\nA book\n")
    for name, value in {"handlers": [], "propagate": True}.items():
        monkeypatch.setattr(log, name, value)  # the command changes these
    yield lambda line: CliRunner().invoke(command, line, catch_exceptions=False).stdout
    log.setLevel(0)


def test_from_text_to_moses_and_back(dsmt):
    dsmt("align de en -o links")
    assert Path("links").read_text() == "0-0 1-1\n" * 3
    dsmt("extract de en links -o tables")
    assert "Buch ||| book ||| 1 1 1 1 ||| 0-0 ||| 2 2 2 ||| |||" in read_lines(
        "tables/phrase-table.gz"
    )
    assert "ngram 2=7\n" in dsmt("lm en -o - --order 2 --tokenized")
    dsmt("train de en -o model --alignments links --recipe dense --set search.beam=5")
    assert json.loads(dsmt("inspect model --json"))["recipe"]["search"]["beam"] == 5
    Path("new").write_text("Ein Haus\n")
    assert dsmt("translate model -i new") == "A house\n"
    for step in ("export model -o moses", "import moses/moses.ini -o back"):
        dsmt(step)
    dsmt("tokenize model -i new -o tokens")
    dsmt("translate back -i tokens -o translated")
    assert dsmt("detokenize model -i translated") == "A house\n"
    assert dsmt("translate back -i tokens --kbest 1").startswith(
        "0 ||| A house ||| WordPenalty0= -2"
    )


def test_two_references_score_as_in_sacrebleu(dsmt, shared):
    a, b = (list(read_lines(shared / f"corpora/wmt21/test.{x}.en.gz"))[:60] for x in "AB")
    output = [" ".join(x.split()[:9] + y.split()[11:]) for x, y in zip(a, b)]
    for name, lines in {"a": a, "b": b, "output": output}.items():
        Path(name).write_text("\n".join(lines), "utf-8")
    ours = json.loads(dsmt("score output a b --json"))
    for name, metric in {"bleu": BLEU(), "chrf": CHRF(), "ter": TER()}.items():
        assert ours[name] == metric.corpus_score(output, [a, b]).score


def test_a_baseline_is_compared(dsmt):
    assert "chrF2: +0.00 against the baseline's 100.00, p = 1.000" in dsmt(
        "score en en --baseline en"
    )


@posix
def test_a_pipe_is_answered_line_by_line_until_ctrl_c(dsmt):
    dsmt("train de en -o model --recipe dense")
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen(
        [*DSMT, "-q", "translate", "model", "--jobs", "2"],
        bufsize=0,
        preexec_fn=hear_ctrl_c,
        **pipes,
    ) as run:
        for line, expected in {b"Ein Haus\n": b"A house\n", b"\n": b"\n"}.items():
            run.stdin.write(line)
            assert select.select([run.stdout], [], [], 300)[0]
            assert run.stdout.readline() == expected
        run.send_signal(signal.SIGINT)
        assert (run.wait(), run.stderr.read().strip()) == (130, b"Interrupted.")


def hear_ctrl_c():
    signal.signal(signal.SIGINT, signal.SIG_DFL)


@posix
def test_ctrl_c_stops_code_that_never_returns_to_python(dsmt):
    endless = """
import hashlib
from dsmt.cli.interrupts import stopping_on_signals
with stopping_on_signals():
    print(flush=True)
    hashlib.pbkdf2_hmac("sha512", b"", b"", 2**31 - 1)
"""
    arguments = [sys.executable, "-c", endless]
    run = subprocess.Popen(arguments, stdout=subprocess.PIPE, preexec_fn=hear_ctrl_c)
    try:
        run.stdout.readline()
        time.sleep(0.1)
        run.send_signal(signal.SIGINT)
        assert run.wait(60) == 130
    finally:
        run.kill()
        run.stdout.close()


@posix
def test_a_bomb_is_refused_under_a_memory_cap(dsmt):
    import resource

    Path("bomb.gz").write_bytes(gzip.compress(b"a\n" * (1 << 22)) * 1000)  # 8 GB
    run = subprocess.run(
        [*DSMT, "train", "bomb.gz", "bomb.gz", "-o", "model"],
        capture_output=True,
        text=True,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_DATA, (1 << 30, 1 << 30)),
    )
    assert run.returncode == 1
    assert run.stderr.startswith("Error: bomb.gz") and "expands" in run.stderr
