import pytest

from dsmt.core.errors import DsmtError
from dsmt.formats.tags import majority_tags


def word(*columns):
    return "\t".join([*columns, *"_" * (10 - len(columns))])


@pytest.fixture
def tags(tmp_path):
    def tags(*lines):
        (tmp_path / "tags").write_text("\n".join(lines), "utf-8")
        return majority_tags(tmp_path / "tags", [])

    return tags


def test_only_the_words_of_conllu_have_tags(tags):
    assert tags(
        "# newdoc",
        "# text = du pain",
        word("#", "a", "comment", "with", "tabs"),
        word("1-2", "du"),
        word("1", "de", "de", "ADP"),
        word("2", "le", "le", "DET"),
        word("2.1", "mange", "manger", "VERB"),
        word("3", "Pain", "pain", "_", "NC"),
        word("4", "untagged"),
        "",
        "# newpar",
        word("1", "10 000", "10 000", "NUM"),
    ) == {"de": "ADP", "le": "DET", "pain": "NC", "10 000": "NUM"}


def test_a_list_may_tag_the_number_sign(tags):
    assert tags("# made by hand", "# SYM", "a X", "A\tDT", "a DT") == {"#": "SYM", "a": "DT"}
    with pytest.raises(DsmtError, match="line 2"):
        tags("a DT", "b c d")
