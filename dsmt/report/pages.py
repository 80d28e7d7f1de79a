"""HTML and SVG from the files in ``templates/``, which escape all text and run no script."""

from functools import cache
from typing import Any, NamedTuple

from dsmt.core.errors import DsmtError
from dsmt.core.files import PathLike, write_text

NEEDS_EXTRA = "Pages and plots need the 'reports' extra: pip install '.[reports]' in dsmt's folder."


class Picture(NamedTuple):
    """A drawing, which shows itself in a notebook."""

    svg: str

    def save(self, path: PathLike) -> None:
        with write_text(path) as stream:
            stream.write(self.svg)

    def _repr_svg_(self) -> str:
        return self.svg

    def __repr__(self) -> str:
        return "<Picture: save it as an .svg file, or show it in a notebook>"


def render(template: str, **values: Any) -> str:
    return str(_environment().get_template(template).render(values))


@cache
def _environment() -> Any:
    try:
        import jinja2
    except ImportError:
        raise DsmtError(NEEDS_EXTRA) from None
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("dsmt.report"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["signed"] = lambda value, places=2: signed(value, places).replace("-", "−")
    environment.filters["grouped"] = "{:,}".format
    return environment


def signed(value: float, places: int = 2) -> str:
    return f"{value:+z.{places}f}"
