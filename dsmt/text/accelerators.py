"""Giving a translated menu item the accelerator that its source had, as in ``E&xit``."""

from dsmt.text.capitals import has_case
from dsmt.text.tokens import Token


def place_accelerator(texts: list[str], source: Token, free: list[int]) -> None:
    """Mark a letter in one of the `free` words of `texts`, which are in order of preference.

    The source's letter is chosen if it occurs, and else the first letter. In a script without case,
    the source's letter is appended in brackets, as in ``打开(&O)``.
    """
    assert source.accelerator
    offset, marker = source.accelerator
    letter = source.text[offset : offset + 1].lower()
    letters = [(n, at, c) for n in free for at, c in enumerate(texts[n]) if has_case(c)]

    def misfit(candidate: tuple[int, int, str]) -> tuple[bool, bool, bool]:
        number, at, character = candidate
        is_same = texts[number].lower() == source.text.lower() and at == offset
        return not is_same, character.lower() != letter, at > 0

    if letters:
        number, at, _ = min(letters, key=misfit)
        texts[number] = texts[number][:at] + marker + texts[number][at:]
    elif texts:
        last = max((n for n, text in enumerate(texts) if text[-1:].isalnum()), default=-1)
        texts[last] += f"({marker}{letter.upper()})"
