import numpy as np
import pytest

from dsmt.align.pharaoh import format_links, read_links
from dsmt.core.errors import DsmtError


def read(tmp_path, text, lengths):
    path = tmp_path / "links.txt"
    path.write_bytes(text.encode())
    return read_links(path, *np.array(lengths).T)


def test_reads_sorted_distinct_links(tmp_path):
    text = "2-0 0-1\t0-1 \r\n\r\n299-0\r\n254-254\r\n\r\n"
    links = read(tmp_path, text, [(3, 2), (1, 1), (300, 1), (255, 255)])
    assert [format_links(row) for row in links.rows()] == ["0-1 2-0", "", "", "254-254"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("0-0\n3-0\n", "links.txt, line 2: the link 3-0 is past the end"),
        ("0-2\n0-0\n", "links.txt, line 1: the link 0-2 is past the end"),
        ("0-0\n0?1\n", r"links.txt, line 2: '0\?1' is not a link"),
        ("-1-0\n\n", "line 1: '-1-0' is not a link"),
        ("0-0\n", "links.txt ends after line 1, but there are 2"),
        ("0-0\n0-0\n0-0\n", "links.txt, line 3: there are only 2"),
    ],
)
def test_names_the_fault(tmp_path, text, message):
    with pytest.raises(DsmtError, match=message):
        read(tmp_path, text, [(3, 2), (3, 2)])
