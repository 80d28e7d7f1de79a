"""The shared style of all matplotlib figures, applied without changing global state."""

import io
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from dsmt.core.extras import needing_extra
from dsmt.report.pages import Picture

# Okabe and Ito's colours, which readers of every colour vision can tell apart.
COLOURS = ["#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#555555"]
_STYLE: Any = {
    "text.parse_math": False,
    "svg.fonttype": "none",  # the viewer draws the text, in any script
    "svg.hashsalt": "dsmt",
    "axes.spines.top": False,
    "axes.spines.right": False,
    "legend.frameon": False,
}


@contextmanager
def drawing(width: float, height: float) -> Iterator[Any]:
    """A figure of so many inches, to draw on and to turn into a `picture` within the block."""
    with needing_extra("reports"):
        import matplotlib
        from matplotlib.figure import Figure
    with matplotlib.rc_context(_STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # only measuring needs the font
        yield Figure((width, height), layout="constrained")


def picture(figure: Any) -> Picture:
    stream = io.StringIO()
    figure.savefig(
        stream, format="svg", metadata=dict.fromkeys(["Date", "Creator", "Format", "Type"])
    )
    svg = stream.getvalue()
    return Picture(svg[svg.index("<svg") :])  # without its prologue, it can stand inside a page


def look(series: int) -> dict[str, Any]:
    """A colour and a marker for each of many series."""
    return {"color": COLOURS[series % len(COLOURS)], "marker": "osD^vPX*"[series % 8]}
