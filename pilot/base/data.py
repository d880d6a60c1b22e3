"""The base of every value that is stored as JSON."""

import hashlib
import json
from typing import Literal, NamedTuple, Self

from pydantic import BaseModel, ConfigDict


class Data(BaseModel):
    model_config = ConfigDict(frozen=True, defer_build=True)

    def but(self, **changes: object) -> Self:
        """A copy with these fields changed."""
        if unknown := changes.keys() - type(self).model_fields.keys():
            raise TypeError(f"{type(self).__name__} has no field {', '.join(sorted(unknown))}")
        return type(self)(**{**dict(self), **changes})


class Entry(NamedTuple):
    """A stored file: its permission bits (or "link") and the hash of its content."""

    mode: int | Literal["link"]
    blob: str


def digest(content: str | bytes) -> str:
    """The name under which content is stored: 128 bits of its SHA-256."""
    data = content.encode("utf-8", "surrogatepass") if isinstance(content, str) else content
    return hashlib.sha256(data).hexdigest()[:32]


def to_json(value: object) -> str:
    """Compact JSON that stays readable in any script, and also carries file names that are not valid Unicode."""
    text = json.dumps(value, ensure_ascii=False, separators=(",", ":"), default=_fields)
    return text.encode("utf-8", "backslashreplace").decode()


def _fields(value: object) -> object:
    if isinstance(value, BaseModel):
        return dict(value)
    raise TypeError(f"{type(value).__name__} cannot be stored as JSON")
