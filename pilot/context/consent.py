"""Seals a consent with a key in the user's settings folder, so that a copied record cannot approve a command."""

import hmac
import os
import secrets
from contextlib import suppress
from functools import cache
from pathlib import Path

from pilot.base.data import to_json
from pilot.base.paths import settings_folder


def seal(root: Path, *parts: object) -> str:
    """Like a grant, it holds in one folder, where the same command may mean something else than in another."""
    return hmac.new(_key(settings_folder()), to_json([str(root), *parts]).encode(), "sha256").hexdigest()[:32]


@cache
def _key(folder: Path) -> bytes:
    file, key = folder / "seal.key", secrets.token_bytes(32)
    with suppress(OSError):
        folder.mkdir(parents=True, exist_ok=True)
        if not file.exists() or not file.stat().st_size:
            with os.fdopen(os.open(file, os.O_WRONLY | os.O_CREAT, 0o600), "wb") as stream:
                stream.write(key)
        return file.read_bytes()
    return key
