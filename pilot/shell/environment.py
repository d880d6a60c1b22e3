"""The variables that a command gets. Nothing is inherited unless it is listed here or granted."""

import os
import re
import sys
from collections.abc import Collection, Mapping
from fnmatch import translate
from pathlib import Path

from pilot.shell.python_environments import is_virtual

PROVIDER_KEYS = (
    "ANTHROPIC_API_KEY",
    "ANTHROPIC_AUTH_TOKEN",
    "DEEPSEEK_API_KEY",
    "GEMINI_API_KEY",
    "GOOGLE_API_KEY",
    "GROQ_API_KEY",
    "OPENAI_ADMIN_KEY",
    "OPENAI_API_KEY",
    "OPENROUTER_API_KEY",
    "PILOT_API_KEY",
    "YANDEX_API_KEY",
    "YANDEX_CLOUD_API_KEY",
)

# Settings that name a file or folder, which the sandbox therefore has to show.
LOCATIONS = """
    SSL_CERT_FILE SSL_CERT_DIR REQUESTS_CA_BUNDLE CURL_CA_BUNDLE NODE_EXTRA_CA_CERTS GIT_SSL_CAINFO NIX_SSL_CERT_FILE
    PIP_CERT PIP_FIND_LINKS PIP_CONSTRAINT NPM_CONFIG_CAFILE npm_config_cafile CARGO_HTTP_CAINFO LOCALE_ARCHIVE
    PYENV_ROOT NVM_DIR FNM_DIR VOLTA_HOME RUSTUP_HOME ASDF_DIR ASDF_DATA_DIR MISE_DATA_DIR RBENV_ROOT SDKMAN_DIR
    JAVA_HOME GOROOT DOTNET_ROOT UV_PYTHON_INSTALL_DIR PLAYWRIGHT_BROWSERS_PATH DEVELOPER_DIR SDKROOT
""".split()  # noqa: SIM905

QUIET = {
    "TERM": "dumb",
    "NO_COLOR": "1",
    "PAGER": "cat",
    "GIT_PAGER": "cat",
    "GIT_EDITOR": "true",
    "GIT_TERMINAL_PROMPT": "0",
    "PIP_NO_INPUT": "1",
    "PIP_PROGRESS_BAR": "off",
}
"""For a command that nobody is watching."""

_ALWAYS = {
    "PYTHONDONTWRITEBYTECODE": "1",
    "PYTHONUNBUFFERED": "1",
    "PIP_REQUIRE_VIRTUALENV": "1",
    "PIP_DISABLE_PIP_VERSION_CHECK": "1",
    "NPM_CONFIG_UPDATE_NOTIFIER": "false",
    "GIT_OPTIONAL_LOCKS": "0",
}


def names_like(patterns: str) -> re.Pattern[str]:
    return re.compile("|".join(translate(pattern) for pattern in patterns.split()), re.IGNORECASE)


_INHERITED = names_like(
    """
    USER LOGNAME SHELL TZ LANG LANGUAGE LC_* TERM COLORTERM NO_COLOR HTTP_PROXY HTTPS_PROXY ALL_PROXY NO_PROXY
    PIP_* UV_* NPM_CONFIG_* YARN_* COREPACK_* PYENV_VERSION RBENV_VERSION RUSTUP_* RUST_BACKTRACE CARGO_HTTP_*
    CARGO_NET_* GOPROXY GOPRIVATE GOSUMDB GONOSUMDB GOFLAGS GOTOOLCHAIN CC CXX CFLAGS CXXFLAGS CPPFLAGS LDFLAGS
    PKG_CONFIG_PATH GIT_CONFIG_NOSYSTEM
    """
    + " ".join(LOCATIONS)
)
# These would send an install, or its cache, somewhere other than the project's own environment.
_REDIRECTING = names_like(
    """
    PIP_USER PIP_TARGET PIP_PREFIX PIP_ROOT PIP_PYTHON PIP_BREAK_SYSTEM_PACKAGES PIP_REQUIRE_V* PIP_LOG PIP_CONFIG_FILE
    UV_SYSTEM_PYTHON UV_BREAK_SYSTEM_PACKAGES UV_PROJECT* UV_PYTHON UV_TOOL_* UV_CONFIG_FILE UV_ENV_FILE COREPACK_HOME
    NPM_CONFIG_*PREFIX NPM_CONFIG_GLOBAL* NPM_CONFIG_USERCONFIG *_CACHE *_CACHE_DIR *_CACHE_FOLDER
    """
)
_SECRET_NAME = re.compile(r"TOKEN|SECRET|PASSW|PASSPHRASE|CREDENTIAL|AUTH|(?<!INTEGRITY_)KEY|_OTP$", re.IGNORECASE)
_SECRET_TEXT = re.compile(
    r"://[^/\s:@]+:[^/\s@]*@|https?://[^/\s@]+@"
    r"|(token|secret|password|passwd|_auth|api.?key|extraheader)\w*[\"']?\s*[=:]|\bsk-[\w-]{16}|\bgh[pousr]_\w{20}",
    re.IGNORECASE,
)
_SHORTEST_KEY = 12


def holds_credential(text: str) -> bool:
    return _SECRET_TEXT.search(text) is not None


def inherited(granted: Collection[str], key_variable: str | None) -> dict[str, str]:
    """The part of Pilot's own environment that commands may see."""
    chosen = {name: value for name, value in os.environ.items() if name in granted or _is_harmless(name, value)}
    for name in (*PROVIDER_KEYS, key_variable or ""):
        chosen.pop(name, None)
    return without_provider_keys(_ALWAYS | chosen, key_variable)


def without_provider_keys(variables: Mapping[str, str], key_variable: str | None) -> dict[str, str]:
    """Drops every variable that carries a provider's key, under whatever name."""
    values = (os.environ.get(name, "") for name in (*PROVIDER_KEYS, key_variable or ""))
    keys = [value for value in values if len(value) >= _SHORTEST_KEY]
    return {name: value for name, value in variables.items() if not any(key in value for key in keys)}


def search_path() -> list[Path]:
    """Pilot's PATH without relative entries and virtual environments, its own above all."""
    entries = (Path(entry) for entry in os.environ.get("PATH", os.defpath).split(os.pathsep))
    return list(dict.fromkeys(entry for entry in entries if entry.is_absolute() and not is_virtual(entry.parent)))


def trusted_path(root: Path) -> str:
    """Where to find the programs that Pilot runs unsandboxed: nowhere that a command can write."""
    return os.pathsep.join(str(entry) for entry in search_path() if not entry.is_relative_to(root))


def base_python() -> Path:
    """The interpreter that Pilot's virtual environment was made from."""
    return Path(getattr(sys, "_base_executable", sys.executable)).resolve()


def _is_harmless(name: str, value: str) -> bool:
    if not _INHERITED.match(name) or _REDIRECTING.match(name):
        return False
    return not _SECRET_NAME.search(name) and not holds_credential(value)
