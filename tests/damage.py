"""Reading randomly damaged copies of files of pairs."""

import random

from dsmt import DsmtError
from dsmt.corpora.splits import as_files


def check_damaged_files(read, samples):
    """Each gives pairs that can be written a line each, or a message that names the file."""
    draw = random.Random(0)
    for name, text in list(samples.items()) * 60:
        start = draw.randrange(len(text))
        text = text[:start] + draw.choice('"\n\t\r,<[#\\ ') + text[start + draw.randrange(9) :]
        try:
            files = as_files({"train": read(name, text)})
        except DsmtError as error:
            assert name in str(error)
        else:
            assert all("\n" not in line for lines in files.values() for line in lines)
