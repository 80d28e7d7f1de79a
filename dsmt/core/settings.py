"""The base of every layer's settings."""

from pydantic import BaseModel, ConfigDict


class Settings(BaseModel):
    """Immutable, validated on creation, and strict about unknown keys."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, defer_build=True)
