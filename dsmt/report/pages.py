"""HTML and SVG from the files in ``templates/``, which escape all text and run no script."""

from functools import cache
from typing import Any, NamedTuple

from dsmt.core.extras import needing_extra
from dsmt.core.files import PathLike, write_text
from dsmt.report.derivations import differences
from dsmt.report.layout import direction_of, lay_out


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
    with needing_extra("reports"):
        import jinja2
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("dsmt.report"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["signed"] = lambda value, places=2: signed(value, places).replace("-", "−")
    environment.filters["grouped"] = "{:,}".format
    environment.globals.update(differences=differences, direction_of=direction_of, lay_out=lay_out)
    return environment


def signed(value: float, places: int = 2) -> str:
    return f"{value:+z.{places}f}"
