"""Provider keys: from the environment, else from a private file in the settings folder."""

import os
import re
import tempfile
from pathlib import Path

from filelock import FileLock
from pydantic import TypeAdapter, ValidationError

from pilot.base.errors import UsageError
from pilot.base.paths import settings_folder
from pilot.llm.presets import PRESETS
from pilot.schema.settings import Settings

# The SDKs read these too. Pilot never sends them, but they are as secret as the others.
_OTHER_SECRETS = ("ANTHROPIC_AUTH_TOKEN", "OPENAI_ADMIN_KEY", "AZURE_OPENAI_API_KEY", "HF_TOKEN")
KEY_VARIABLES = frozenset(name for preset in PRESETS.values() for name in preset.key_variables).union(_OTHER_SECRETS)

_SECRET_HEADER = re.compile("auth|key|token|secret|cookie", re.IGNORECASE)
_KEY_FILE = TypeAdapter(dict[str, str])


def store_key(provider: str, key: str) -> None:
    if provider not in PRESETS or not PRESETS[provider].hosted:
        hosted = ", ".join(name for name, preset in PRESETS.items() if preset.hosted)
        raise UsageError(f"Pilot keeps no key for {provider!r}. Choose one of {hosted}, or set key_variable.")
    key = checked(key, "The key that was entered")
    target = _key_file()
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(target.with_suffix(".lock")):
            keys = stored_keys() | {provider: key}
            descriptor, draft = tempfile.mkstemp(dir=target.parent, prefix=".keys-")  # Mode 0600 from the start.
            with os.fdopen(descriptor, "wb") as file:
                file.write(_KEY_FILE.dump_json(keys, indent=2))
            Path(draft).replace(target)
    except OSError as error:
        variable = PRESETS[provider].key_variables[0]
        raise UsageError(f"Cannot write {target}: {error.strerror}. Set {variable} instead.") from error


def stored_keys() -> dict[str, str]:
    try:
        return _KEY_FILE.validate_json(_key_file().read_bytes())
    except (FileNotFoundError, NotADirectoryError):
        return {}
    except (OSError, ValidationError):
        # The cause would quote the file.
        raise UsageError(f"Cannot read the keys in {_key_file()}. Delete the file and enter the key again.") from None


def known_keys(settings: Settings) -> list[str]:
    """Every key that Pilot could come across, longest first, for redaction."""
    variables = [*KEY_VARIABLES, settings.key_variable or ""]
    keys = {os.environ.get(name, "") for name in variables} | {*stored_keys().values(), *header_keys(settings.headers)}
    return sorted({key.strip() for key in keys} - {""}, key=lambda key: (-len(key), key))


def header_keys(headers: dict[str, str]) -> list[str]:
    """The credentials among extra headers, without a scheme such as "Bearer"."""
    return [value.split()[-1] for name, value in headers.items() if _SECRET_HEADER.search(name) and value.strip()]


def checked(key: str, source: str) -> str:
    """HTTP libraries quote a header that they cannot send, so a malformed key must never reach them."""
    if not re.fullmatch("[!-~]+", key.strip()):
        raise UsageError(f"{source} is empty, or holds a space or a character that no key has. Copy it again.")
    return key.strip()


def _key_file() -> Path:
    return settings_folder() / "keys.json"
