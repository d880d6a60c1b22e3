"""Turns a prompt's blocks into one text, in which each attachment is a mention."""

from base64 import b64decode
from collections.abc import Sequence
from contextlib import suppress
from mimetypes import guess_extension
from pathlib import Path
from typing import NamedTuple, TypeAlias
from urllib.parse import unquote, urlsplit

from acp import schema

from pilot.base.text import one_line, well_formed
from pilot.files.mentions import mention, mention_of_upload

Block: TypeAlias = (
    schema.TextContentBlock
    | schema.ImageContentBlock
    | schema.AudioContentBlock
    | schema.ResourceContentBlock
    | schema.EmbeddedResourceContentBlock
)


class Message(NamedTuple):
    text: str
    left_out: list[str]
    """Each block that could not be taken, with the reason."""


def message_of(blocks: Sequence[Block], root: Path) -> Message:
    text, left_out = "", []
    for block in blocks:
        try:
            part = _as_text(block, root)
        except (ValueError, OSError) as error:
            left_out.append(f"{one_line(_name_of(block), 200)} is not attached: {error}.")
        else:
            is_joined = text[-1:].strip() and part[:1].strip()
            text += f" {part}" if is_joined else part
    return Message(well_formed(text), left_out)


def _as_text(block: Block, root: Path) -> str:
    match block:
        case schema.TextContentBlock():
            return block.text
        case schema.ResourceContentBlock():
            return _linked(block.uri, root)
        case schema.ImageContentBlock():
            return mention_of_upload(_file_name(block.uri or "", block.mime_type), _decoded(block.data))
        case schema.EmbeddedResourceContentBlock():
            return _embedded(block.resource, root)
    raise ValueError("Pilot cannot listen to sound")


def _linked(uri: str, root: Path) -> str:
    if urlsplit(uri).scheme in ("http", "https"):
        return f"@{uri}"
    if (file := _local(uri)) is None:
        raise ValueError("Pilot follows links only to this machine's files and to web pages")
    if '"' in str(file):
        return mention_of_upload(file.name, file.read_bytes())
    lines = urlsplit(uri).fragment
    return mention(_from_root(file, root)) + (f" ({lines})" if lines else "")


def _embedded(resource: schema.TextResourceContents | schema.BlobResourceContents, root: Path) -> str:
    """What the editor sends may be a selection, or not saved yet. Only if it is the file is the file mentioned."""
    is_text = isinstance(resource, schema.TextResourceContents)
    data = well_formed(resource.text).encode() if is_text else _decoded(resource.blob)
    file = _local(resource.uri)
    with suppress(OSError):
        if file and file.is_file() and file.stat().st_size == len(data) and file.read_bytes() == data:
            return _linked(resource.uri, root)
    name = file.name if file else _file_name(resource.uri, resource.mime_type or "text/plain")
    origin = f"{_from_root(file, root)} {urlsplit(resource.uri).fragment}".strip() if file else ""
    return mention_of_upload(name, data) + (f" (from the editor's view of {origin})" if origin else "")


def _local(uri: str) -> Path | None:
    parts = urlsplit(uri)
    is_local = parts.scheme == "file" and parts.netloc in ("", "localhost")
    return Path(unquote(parts.path)) if is_local else None


def _from_root(file: Path, root: Path) -> Path:
    # The editor may know the project by a path that leads through a link.
    whole = file.parent.resolve() / file.name
    return whole.relative_to(root) if whole.is_relative_to(root) else file


def _file_name(uri: str, media_type: str) -> str:
    name = Path(unquote(urlsplit(uri).path)).name or "attachment"
    return name if "." in name else name + (guess_extension(media_type) or "")


def _decoded(text: str) -> bytes:
    try:
        return b64decode("".join(text.split()), validate=True)
    except ValueError:
        raise ValueError("the editor sent data that is not base64") from None


def _name_of(block: Block) -> str:
    match block:
        case schema.ResourceContentBlock():
            return f"{block.name} ({block.uri})"
        case schema.EmbeddedResourceContentBlock():
            return block.resource.uri
        case schema.ImageContentBlock():
            return block.uri or "An image"
    return "A recording"
