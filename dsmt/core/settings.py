"""The base of every layer's settings."""

from collections.abc import Iterable, Mapping
from typing import Any

from pydantic import BaseModel, ConfigDict

Overrides = Iterable[str] | Mapping[str, Any]  # ``KEY=VALUE`` strings, or a mapping


class Settings(BaseModel):
    """Immutable, validated on creation, and strict about unknown keys."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, defer_build=True)
