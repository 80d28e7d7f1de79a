"""How a bitext or a glossary is read. Each field is the command-line option of the same name."""

from typing import Any, Literal

from pydantic import field_validator

from dsmt.core.settings import Settings

Format = Literal["tsv", "csv", "xlsx", "pipes", "jsonl", "tmx", "xliff", "po"]
Pair = tuple[str, str]


class InputSettings(Settings):
    # The encoding of a file that does not declare its own.
    encoding: str = "utf-8"
    # The format of a single file of pairs. By default it follows from the suffix or the first line.
    format: Format | None = None
    # The source's and the target's column or JSON field: names, or numbers from 1.
    columns: Pair | None = None
    # The source's and the target's language code. "en" and "en-GB" match each other.
    languages: Pair | None = None

    @field_validator("columns", "languages", mode="before")
    @classmethod
    def _two_names(cls, value: Any) -> Any:
        parts = value.split(",") if isinstance(value, str) else value
        if not isinstance(parts, list | tuple):
            return value
        names = tuple(str(part).strip() for part in parts)
        if len(names) != 2 or not all(names) or names[0].lower() == names[1].lower():
            raise ValueError("give two different names, the source's first, as in en,fr")
        return names


def match_language(wanted: str, codes: list[str]) -> str | None:
    """The one of `codes` that is `wanted`, or else a regional form of it, or else its base."""
    wanted, spelt = _canonical(wanted), {_canonical(code): code for code in reversed(codes)}
    regional = (code for code in codes if _canonical(code).startswith(f"{wanted}-"))
    bases = (spelt[b] for b in sorted(spelt, reverse=True) if wanted.startswith(f"{b}-"))
    return spelt.get(wanted) or next(regional, None) or next(bases, None)


def _canonical(code: str) -> str:
    return code.lower().replace("_", "-")
