import pytest

from dsmt.text.glossary import Glossary
from dsmt.text.tokeniser import Tokeniser
from dsmt.text.tokens import Kind

TERMS = {"WHO": "OMS", "US": "É.-U.", "IT": "TI", "AIDS": "sida", "St. Louis": "Saint-Louis"}
TERMS |= {"red cross": "Croix-Rouge", "COVID-19": "Covid"}


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("People who are sick tell us that it aids recovery. It does.", []),
        ("The WHO told US IT staff of AIDS.", ["OMS", "É.-U.", "TI", "sida"]),
        ("The RED CROSS in st. louis has covid-19.", ["Croix-Rouge", "Saint-Louis", "Covid"]),
        ("red\tcross, <b>red</b> cross", []),
    ],
)
def test_which_words_are_terms(line, expected):
    split = Tokeniser().split
    tokens = Glossary(TERMS.items(), split).apply(line, split(line))
    assert [token.text for token in tokens if token.kind == Kind.TERM] == expected
