"""The base of every value that is stored as JSON."""

import hashlib
from typing import Literal, NamedTuple, Self

from pydantic import BaseModel, ConfigDict


class Data(BaseModel):
    model_config = ConfigDict(frozen=True)

    def but(self, **changes: object) -> Self:
        """A copy with these fields changed."""
        return type(self)(**{**dict(self), **changes})


class Entry(NamedTuple):
    """A stored file: its permission bits (or "link") and the hash of its content."""

    mode: int | Literal["link"]
    blob: str


def digest(content: str | bytes) -> str:
    """The name under which content is stored: 128 bits of its SHA-256."""
    data = content.encode("utf-8", "surrogatepass") if isinstance(content, str) else content
    return hashlib.sha256(data).hexdigest()[:32]
