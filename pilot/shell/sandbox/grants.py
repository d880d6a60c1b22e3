"""What the user has allowed one project. It is kept with their settings, so no project can grant itself anything."""

import hashlib
import json
import os
import tempfile
from pathlib import Path

from pydantic import BaseModel, ConfigDict

from pilot.base.errors import UsageError
from pilot.base.paths import settings_folder


class Grants(BaseModel):
    model_config = ConfigDict(frozen=True)

    commands: tuple[str, ...] = ()
    variables: tuple[str, ...] = ()
    """Names only: the values come from Pilot's own environment."""
    paths: tuple[str, ...] = ()
    """Files and folders that commands may read."""
    writable_paths: tuple[str, ...] = ()
    sockets: tuple[str, ...] = ()
    mcp: tuple[str, ...] = ()
    """Lasting answers about MCP servers and their tools."""


def project_key(root: Path) -> str:
    """A file name that stands for this project on this machine."""
    return hashlib.sha256(os.fsencode(root.resolve())).hexdigest()[:20]


def load_grants(root: Path) -> Grants:
    file = _grants_file(root)
    try:
        return Grants.model_validate(json.loads(file.read_bytes()))
    except FileNotFoundError:
        return Grants()
    except (OSError, ValueError) as error:
        raise UsageError(f"The grants in {file} cannot be read. Mend the file, or delete it to start over.") from error


def save_grants(root: Path, grants: Grants) -> None:
    file = _grants_file(root)
    text = json.dumps({"project": str(root.resolve()), **grants.model_dump()}, indent=2)
    try:
        file.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.NamedTemporaryFile("w", dir=file.parent, prefix=".", delete=False) as draft:
            draft.write(text + "\n")
            draft.flush()
            os.fsync(draft.fileno())
        Path(draft.name).replace(file)
    except OSError as error:
        raise UsageError(f"Cannot save grants in {file.parent}: {error.strerror}. Make it writable.") from error


def _grants_file(root: Path) -> Path:
    return settings_folder() / "grants" / f"{project_key(root)}.json"
