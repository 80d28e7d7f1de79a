"""Make the corpus and the tags that liang.toml reads, in the folder $LIANG_DATA.

    LIANG_DATA=FOLDER python experiments/liang_data.py

It takes the first Europarl fr-en pairs that have 5 to 15 tokens on each side, and writes them in
lower case. Each word of the training text gets its most frequent tag. English is tagged by spaCy's
en_core_web_sm, and French by Apertium (Debian's package apertium-fr-es).
"""

import argparse
import os
import re
import subprocess
from collections import Counter
from itertools import islice
from pathlib import Path

import spacy
from spacy.tokens import Doc

from dsmt.core.files import read_lines
from dsmt.corpora.prepared import corpus_file, prepare
from dsmt.text.language import Language

EUROPARL = "$DSMT_DATA/corpora/europarl/raw/"
APERTIUM = "/usr/share/apertium/apertium-fr-es/fr-es"
SHORTEST, LONGEST = 5, 15
TRAIN, DEV, SAMPLE = 67_000, 1000, 20_000  # the tokenisers are learnt from the sample
VERB_FORMS = {"inf", "pp", "ger"}


def raw_pairs(name):
    files = [corpus_file(EUROPARL + name.format(code)) for code in ("fr", "en")]
    prepare(files)
    return zip(*(read_lines(file.path) for file in files))


def words_of(language, line):
    """A token with a space in it, such as 1 000, is several words in tokenised text."""
    return [word for token in language.tokens(line) for word in token.text.split()]


def short_pairs(pairs, languages):
    for pair in pairs:
        if all(len(line.split()) <= LONGEST for line in pair):  # spares most of the tokenising
            sides = list(map(words_of, languages, pair))
            if all(SHORTEST <= len(words) <= LONGEST for words in sides):
                yield sides


def english_tags(sentences):
    tagger = spacy.load("en_core_web_sm", enable=["tok2vec", "tagger"])
    for sentence in tagger.pipe(Doc(tagger.vocab, words) for words in sentences):
        yield from ((token.text, token.tag_) for token in sentence)


def french_tags(sentences):
    """Parts of speech, with a verb's form if it is not finite. An unknown word gets no tag."""
    text = re.sub(r"[][\\^$/<>@{}*]", " ", "\n".join(map(" ".join, sentences)) + "\n")
    analyse = ["lt-proc", f"{APERTIUM}.automorf.bin"]
    choose = ["apertium-tagger", "-g", "-p", f"{APERTIUM}.prob"]
    for command in (analyse, choose):
        text = subprocess.check_output(command, input=text, encoding="utf-8")
    for words, analysis in re.findall(r"\^([^/$]+)/([^$]+)\$", text):
        parts = [re.findall(r"<(\w+)>", part) for part in analysis.split("+")]  # du is de + le
        tag = "+".join(".".join([p[0], *VERB_FORMS.intersection(p)]) for p in parts if p)
        yield from ((word, tag) for word in words.split() if tag)


def write(path, rows):
    path.write_text("".join(" ".join(row) + "\n" for row in rows), encoding="utf-8")


def main():
    argparse.ArgumentParser(description=__doc__).parse_args()
    if not os.environ.get("LIANG_DATA"):
        raise SystemExit("Set LIANG_DATA to the folder that is to hold the corpus.")
    folder = Path(os.environ["LIANG_DATA"])
    sample = zip(*islice(raw_pairs("train.{}.bz2"), SAMPLE))
    languages = [Language.learn(lines, tokenized=False)[0] for lines in sample]
    train = list(islice(short_pairs(raw_pairs("train.{}.bz2"), languages), TRAIN))
    held_out = list(short_pairs(raw_pairs("extra.{}.gz"), languages))
    splits = {"train": train, "dev": held_out[:DEV], "test": held_out[DEV:]}
    folder.mkdir(parents=True, exist_ok=True)
    for side, (code, tagger) in enumerate([("fr", french_tags), ("en", english_tags)]):
        for split, pairs in splits.items():
            write(folder / f"{split}.{code}", (map(str.lower, pair[side]) for pair in pairs))
        votes = Counter((word.lower(), tag) for word, tag in tagger(p[side] for p in train))
        tags = dict(pair for pair, _ in reversed(votes.most_common()))
        write(folder / f"tags.{code}", sorted(tags.items()))
        words = [word.lower() for pair in train for word in pair[side]]
        share = sum(word in tags for word in words) / len(words)
        print(f"{code}: {len(set(tags.values()))} tags cover {share:.1%} of {len(words):,} words")


if __name__ == "__main__":
    main()
