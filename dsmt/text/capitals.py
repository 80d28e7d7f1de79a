"""Language-aware changes of case, and case folding.

>>> upper("σκύλος"), upper("Straße"), upper("iki", dotted=True), capitalise("iyi", dotted=True)
('ΣΚΥΛΟΣ', 'STRASSE', 'İKİ', 'İyi')
>>> fold("ΣΚΥΛΟΣ") == fold("σκύλος") and fold("KADIN") == fold("kadın")
True
"""

import re
import unicodedata
from collections.abc import Iterable

import regex

_GREEK = regex.compile(r"\p{Greek}")
# Greek capitals have no accents. If an accent separated two vowels, a diaeresis replaces it.
_PARTED_VOWELS = regex.compile("(?<=[ΑΕΟ]\u0301|Υ\u0301(?=Ι))([ΙΥ])(?!\u0308)")
_GREEK_ACCENT = regex.compile(r"(?<=\p{Greek}\p{M}{0,2})[\u0300\u0301\u0313\u0314\u0342]")
_ONE_SPELLING = str.maketrans("ı’", "i'", "\u0307")
_ADDRESS = re.compile(r"[@/]|\.\w\w")
_DOTTED_SHARE = 0.05


def has_dotted_i(words: Iterable[str]) -> bool:
    """Whether the words are of a language in which i and ı are two letters, as in Turkish."""
    with_i = [word for word in words if any(letter in word for letter in "iıİ")]
    return sum("ı" in word or "İ" in word for word in with_i) > _DOTTED_SHARE * len(with_i)


def upper(word: str, dotted: bool = False) -> str:
    word = (word.replace("i", "İ") if dotted else word).upper()
    if word.isascii() or not _GREEK.search(word):
        return word
    letters = _PARTED_VOWELS.sub("\\1\u0308", unicodedata.normalize("NFD", word))
    return unicodedata.normalize("NFC", _GREEK_ACCENT.sub("", letters))


def capitalise(word: str, dotted: bool = False) -> str:
    """Leaves alone ``iPhone``, ``µm`` and ``example.org``."""
    if word[0] == "\u00b5" or not word.partition("-")[0].islower() or _ADDRESS.search(word):
        return word
    return ("İ" if dotted and word[0] == "i" else word[0].title()) + word[1:]


def uncapitalise(word: str, dotted: bool = False) -> str:
    """The word that `capitalise` turns into this one, if there is one."""
    first = {"İ": "i", "I": "ı"}.get(word[0], word[0].lower()) if dotted else word[0].lower()
    return first + word[1:] if capitalise(first + word[1:], dotted) == word else word


def fold(word: str) -> str:
    """A key that is the same for a word in any case, and with either kind of apostrophe."""
    return word.lower() if word.isascii() else upper(word).casefold().translate(_ONE_SPELLING)


def has_case(letter: str) -> bool:
    """Georgian letters count as lower case, but no sentence capitalises them."""
    return letter.title() != letter.lower()
