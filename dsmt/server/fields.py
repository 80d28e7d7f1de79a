"""The fields of each call and their limits, read from JSON, a form or the query string."""

import asyncio
from collections.abc import AsyncGenerator
from typing import Annotated, Any, Literal, Self
from urllib.parse import parse_qsl

from pydantic import BaseModel, Field, TypeAdapter, ValidationError, model_validator
from starlette.exceptions import HTTPException
from starlette.formparsers import MultiPartException, MultiPartParser
from starlette.requests import ClientDisconnect, Request

from dsmt.core.errors import DsmtError
from dsmt.text.tokens import visible

MAX_BYTES = 1 << 20  # of a body, and of a query string with the headers
MAX_CHARACTERS, MAX_TEXTS = 20_000, 200  # in the `q` of one request
MAX_SENTENCE = 2_000  # characters of a text to complete or to learn
MAX_CHOICES = 10  # alternatives, or matches
PATIENCE = 10.0  # seconds for a body to arrive
_MAX_FIELDS = 50
_OBJECT = TypeAdapter(dict[str, Any])

Code = Annotated[str, Field(max_length=35)]
Sentence = Annotated[str, Field(max_length=MAX_SENTENCE)]
Choices = Annotated[int, Field(ge=0, le=MAX_CHOICES)]


class Texts(BaseModel):
    q: str | list[str]

    @property
    def texts(self) -> list[str]:
        return [self.q] if isinstance(self.q, str) else self.q

    @model_validator(mode="after")
    def _within_limits(self) -> Self:
        if len(self.texts) > MAX_TEXTS:
            raise DsmtError(f"q may have at most {MAX_TEXTS} texts.")
        if sum(map(len, self.texts)) > MAX_CHARACTERS:
            raise DsmtError(f"q may have at most {MAX_CHARACTERS:,} characters.")
        return self


class Direction(BaseModel):
    source: Code
    target: Code


class ToTranslate(Texts, Direction):
    format: Literal["text", "html"] = "text"
    alternatives: Choices = 0
    confidence: bool = False
    matches: Choices = 0


class ToSplit(Direction):
    q: str = Field(max_length=MAX_CHARACTERS)


class ToComplete(Direction):
    q: Sentence
    prefix: Sentence = ""


class ToLearn(Direction):
    q: Sentence
    s: Sentence
    lesson: bool = False

    @model_validator(mode="after")
    def _has_text(self) -> Self:
        if not all(visible(text).strip() for text in (self.q, self.s)):
            raise DsmtError("Neither q nor s may be blank.")
        return self


def checked[Form: BaseModel](form: type[Form], fields: dict[str, Any]) -> Form:
    """An empty field counts as absent, and one that the call does not know is ignored."""
    given = {name: value for name, value in fields.items() if value not in (None, "")}
    try:
        return form.model_validate(given)
    except ValidationError as error:
        faults = error.errors()
        if missing := [str(each["loc"][0]) for each in faults if each["type"] == "missing"]:
            raise DsmtError(f"The request is missing {', '.join(missing)}.") from None
        raise DsmtError(f"{faults[0]['loc'][0]}: {faults[0]['msg']}.") from None


async def read_fields(request: Request) -> dict[str, Any]:
    """Those of the body take the place of those of the query string."""
    body, kind = await _body(request), request.headers.get("content-type", "").lower()
    try:
        fields: dict[str, Any] = _url_encoded(request.scope["query_string"])
        if kind.startswith("multipart/form-data"):
            return fields | await _multipart(request, body)
        if body and ("json" in kind or body.lstrip().startswith(b"{")):
            return fields | _OBJECT.validate_json(body)
        return fields | _url_encoded(body)
    except ValidationError:
        raise DsmtError("The body is not a valid JSON object in UTF-8.") from None
    except ValueError, MultiPartException:
        raise DsmtError(
            f"Cannot read the form. It may have {_MAX_FIELDS} fields, in UTF-8, and no file."
        ) from None


async def _body(request: Request) -> bytes:
    body, too_long = bytearray(), DsmtError(f"A request may have at most {MAX_BYTES:,} bytes.")
    if int(request.headers.get("content-length", 0)) > MAX_BYTES:
        raise too_long
    try:
        async with asyncio.timeout(PATIENCE):
            async for chunk in request.stream():
                body += chunk
                if len(body) > MAX_BYTES:
                    raise too_long
    except TimeoutError, ClientDisconnect:
        raise HTTPException(408, f"The body did not arrive within {PATIENCE:g} s.") from None
    return bytes(body)


def _url_encoded(data: bytes) -> dict[str, str]:
    return dict(parse_qsl(data.decode(), errors="strict", max_num_fields=_MAX_FIELDS))


async def _multipart(request: Request, body: bytes) -> dict[str, Any]:
    async def stream() -> AsyncGenerator[bytes]:
        yield body

    parser = MultiPartParser(request.headers, stream(), max_files=0, max_fields=_MAX_FIELDS)
    return dict(await parser.parse())
