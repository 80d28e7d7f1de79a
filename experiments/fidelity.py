"""Whether numbers, codes and stored translations come through real text, with default models.

python experiments/fidelity.py messages meaning numbers limits  # needs DSMT_DATA and msgfmt
python experiments/fidelity.py copies --ntrex FOLDER     # NTREX-128, of MicrosoftTranslator/NTREX

The checks have patterns of their own, so that they do not share a fault with dsmt's.
"""

import argparse
import json
import logging
import os
import random
import re
import subprocess
import time
import unicodedata
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from tempfile import TemporaryDirectory

import polib

import dsmt
from dsmt.core.files import MAX_LINE_LENGTH, read_lines
from dsmt.formats.bitext import read_pairs
from dsmt.metrics.scoring import score

OPTION = re.compile(r"(?<![\w-])(?<!\w')--?[a-zA-Z][\w-]*")
NEGATIONS = (  # English and German; "unbekannt" is one, but not "und" or "unter"
    re.compile(r"(?i)\b(not|no|cannot|never|none|nothing|without|neither|nor)\b|n't\b"),
    re.compile(r"(?i)\b(nicht|kein|nie|ohne|weder|nein|un(?!d\b|ter)\w{4})"),
)
SCRIPTS = "amh arb ben bod deu ell fas fra heb hin hye jpn kat khm kor mya rus tam tha tur zho-CN"
HARD_LINES = {
    "words": "the file cannot be opened and ",
    "Han characters": "无法打开文件",
    "the same after a digit": "1" + "无法打开文件" * 20_000,
    "exclamation marks": "!",
    "combining marks": "\u0323\u0301",
    "sentences": "No. ",
    "numbers and codes": "file 7 %s ",
    "tags": "<b>file <i>name</i> ",
    "brackets": "{[(<",
}


def corpora() -> Path:
    return Path(os.environ["DSMT_DATA"], "corpora")


def texts(translator, lines):
    return [each.text for each in translator.translate_all(lines)]


def read_catalogue(name):
    return polib.pofile("\n".join(read_lines(corpora() / f"gettext/{name}.de.po.gz")))


def messages_model(folder):
    if not (folder / "gettext/model.json").exists():
        dsmt.train(corpora() / "gettext/train.de.po.gz", output=folder / "gettext")
    return folder / "gettext"


def messages(folder, _):
    translator = dsmt.load(messages_model(folder))
    for name in ("test", "wget"):
        catalogue = read_catalogue(name)
        entries = [entry for entry in catalogue if not entry.msgid_plural]
        outputs = texts(translator, [entry.msgid for entry in entries])
        references = [[entry.msgstr] for entry in entries]
        bleu, chrf = score(outputs, references, metrics=["bleu", "chrf"])
        altered = 0
        for entry in catalogue:
            sources = [entry.msgid, *filter(None, [entry.msgid_plural])]
            found = texts(translator, sources)
            altered += any(
                Counter(OPTION.findall(s)) - Counter(OPTION.findall(t))
                for s, t in zip(sources, found)
            )
            entry.msgstr, entry.msgstr_plural = (
                ("", dict(enumerate(found))) if found[1:] else (found[0], {})
            )
        catalogue.save(folder / "output.po")
        command = ["msgfmt", "-c", "-o", os.devnull, folder / "output.po"]
        errors = subprocess.run(command, capture_output=True, text=True).stderr
        failed = len(set(re.findall(r"\.po:(\d+): (?!warning)", errors)))
        print(
            f"{name}: BLEU {bleu.score:.1f}, chrF {chrf.score:.1f}; of {len(catalogue)} entries, ",
            end="",
        )
        print(f"{failed} fail msgfmt -c and {altered} alter an option")
    stored = {}
    for entry in read_catalogue("train"):
        targets = list(entry.msgstr_plural.values()) or [entry.msgstr]
        for source, target in zip([entry.msgid, entry.msgid_plural], targets):
            if not (source.strip() and target.strip()):
                continue
            stored.setdefault(source.strip(), Counter())[target.strip().lstrip("\ufeff")] += 1
    same = sum(
        stored[source][text] == max(stored[source].values())
        for source, text in zip(stored, texts(translator, stored))
    )
    print(f"train: {same:,} of {len(stored):,} sources come back as stored")


def meaning(folder, _):
    """Whether negations are kept, and whether a translation beats its nearest match."""
    translator, (english, german) = dsmt.load(messages_model(folder)), NEGATIONS
    for name in ("test", "wget"):
        entries = [entry for entry in read_catalogue(name) if not entry.msgid_plural]
        rows = list(zip(entries, translator.translate_all([entry.msgid for entry in entries])))
        negated = [(e, t) for e, t in rows if english.search(e.msgid) and german.search(e.msgstr)]
        lost = [(e.msgid, t.text) for e, t in negated if not german.search(t.text)]
        print(f"{name}: {len(lost)} of {len(negated)} negations are lost", *lost, sep="\n  ")
        for least in (0.9, 0.8, 0.7):
            near = [(e, t) for e, t in rows if t.matches and least <= t.matches[0].similarity < 1]
            references = [[e.msgstr] for e, _ in near]
            if near:
                ours, plain = (
                    score(list(lines), references, metrics=["bleu"])[0].score
                    for lines in zip(*((t.text, t.matches[0].target) for _, t in near))
                )
                print(f"  {len(near)} lines from {least:.0%}: BLEU {ours:.1f}, match {plain:.1f}")


def digits(text):
    """Each run of digits, with thousands joined."""
    return Counter(re.findall(r"\d+", re.sub(r"(?<=\d)[,.\s](?=\d{3}(?!\d))", "", text)))


def numbers(folder, _):
    pairs = list(read_pairs(corpora() / "tico19/en-fr.tmx.gz"))
    random.Random(0).shuffle(pairs)
    held_out, training = pairs[:600], pairs[600:]
    translator = dsmt.train(training, output=folder / "tico")
    sources = [source for source, _ in held_out]
    outputs = texts(translator, sources)
    changed = [(s, t) for s, t in zip(sources, outputs) if digits(s) != digits(t)]
    bleu = score(outputs, [[target] for _, target in held_out], metrics=["bleu"])[0].score
    numbered = sum(map(bool, map(digits, sources)))
    print(f"TICO-19: BLEU {bleu:.1f}; {len(changed)} of {numbered} lines with digits change them")
    for pair in changed:
        print(*pair, sep="\n")


def copies(folder, arguments):
    for language in SCRIPTS.split():
        path = Path(arguments.ntrex, f"newstest2019-ref.{language}.txt")
        lines = [unicodedata.normalize("NFC", line) for line in read_lines(path)]
        seen, unseen = lines[:1500], lines[1500:]
        translator = dsmt.train(seen, seen, output=folder / language)
        wrong = [(s, t) for s, t in zip(unseen, texts(translator, unseen)) if s != t]
        print(f"{language}: {len(unseen) - len(wrong)} of {len(unseen)} lines are copied exactly")
        for pair in wrong[:3]:
            print(*(json.dumps(text, ensure_ascii=False) for text in pair), sep="\n")


def cost_of(model, unit):
    """The seconds for a tenth of the longest line and for all of it, and the peak in MB."""
    translator, seconds = dsmt.load(model), []
    for length in (100, MAX_LINE_LENGTH // 10, MAX_LINE_LENGTH):
        began = time.perf_counter()
        translator.translate((unit * (length // len(unit) + 1))[:length])
        seconds.append(time.perf_counter() - began)
    status = Path("/proc/self/status")  # which, unlike getrusage, forgets the parent's peak
    peak = re.search(r"VmHWM:\s+(\d+)", status.read_text())[1]
    return *seconds[1:], int(peak) / 1024


def limits(folder, _):
    model = messages_model(folder)
    for name, unit in HARD_LINES.items():
        with ProcessPoolExecutor(1, get_context("spawn")) as pool:
            short, long, peak = pool.submit(cost_of, model, unit).result()
        print(f"{name}: {short:.2f} s for a tenth, {long:.1f} s and {peak:.0f} MB for all")


def main():
    checks = {check.__name__: check for check in (messages, meaning, numbers, copies, limits)}
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("checks", nargs="+", choices=checks)
    parser.add_argument("--ntrex", metavar="FOLDER")
    parser.add_argument("--keep", metavar="FOLDER", help="keep the models here")
    arguments = parser.parse_args()
    logging.getLogger("dsmt").setLevel(logging.ERROR)
    with TemporaryDirectory() as scratch:
        for name in arguments.checks:
            checks[name](Path(arguments.keep or scratch), arguments)


if __name__ == "__main__":
    main()
