"""Which files are secret, and which of their values are."""

import re
from collections.abc import Iterator
from pathlib import PurePosixPath

from pilot.files.file import File
from pilot.files.secrets.envfile import assignments
from pilot.files.secrets.shapes import is_unfilled, looks_random, private_key_lines, url_passwords
from pilot.files.text import readable

_ENV_FILE = re.compile(r"\.env(?:[._-].*|rc|~)?|.+\.env|\.flaskenv|\.dev\.vars")
_TEMPLATE = re.compile(r"(?:^|[._-])(?:example|sample|template|tmpl|tpl|dist|defaults|schema)(?:$|\.)|\.d\.ts$")
_SECRET_NAME = re.compile(
    r"\.(?:npmrc|pypirc|netrc|pgpass|htpasswd|git-credentials|dockercfg|s3cfg|boto|my\.cnf|vault-token|secrets?)|_netrc"
    r"|id_(?:rsa|dsa|ecdsa|ed25519)(?:[_-][\w-]*)?|kubeconfig"
    r"|.+\.(?:pem|key|p8|p12|pfx|ppk|jks|keystore|kdbx|tfvars|tfstate|tfstate\.backup)"
    r"|\.?credentials|\.?(?:credentials|secrets?)(?:\.\w+)?\.(?:json|ya?ml|toml|ini|cfg|txt|csv|properties)"
    r"|(?:client[_-]secret|service[_-]?account|.*firebase-adminsdk).*\.json"
)
_SECRET_PLACE = re.compile(r"(?:^|/)(?:\.ssh/.*(?<!\.pub)|\.gnupg/.*|\.docker/config\.json|\.kube/config)$")

_SENSITIVE = re.compile(r"key|secret|token|pass|pwd|credential|auth(?!or)|salt|private|webhook|_pw$|_pin$", re.I)
_ABOUT_A_SECRET = re.compile(
    r"(?:ur[li]|path|file|dir|name|type|mode|host|port|domain|provider|header|prefix|algorithm|user|email|ttl|length"
    r"|size|rounds|tokens|enabled|method|backend|region|minutes|seconds|days|expiry|expires_in|timeout)$",
    re.IGNORECASE,
)
_PAIR = re.compile(
    r"""(?<![\w.-])([\w.-]++)["']?[ \t]*+[:=][ \t]*+(?:"((?:\\.|[^"\\\n])*+)"|'([^'\n]*+)'|([^\s"'{\[]\S*+))"""
)


def is_secret_file(path: str) -> bool:
    name = PurePosixPath(path).name.lower()
    if _SECRET_PLACE.search(path.lower()):
        return True
    return bool(_ENV_FILE.fullmatch(name) or _SECRET_NAME.fullmatch(name)) and not _TEMPLATE.search(name)


def secret_values(path: str, data: bytes) -> Iterator[tuple[str, str]]:
    """The name and value of each secret in a secret file. Its other settings, such as a port, are left out."""
    text = readable(File(data)) or ""
    name = PurePosixPath(path).name.lower()
    for number, found in enumerate(private_key_lines(text), 1):
        if found.blocks_commit:
            yield f"KEY_LINE_{number}", text[found.start : found.stop]
    for variable, value in _pairs(name, data, text):
        if "PRIVATE KEY-----" in value:
            continue
        if passwords := list(url_passwords(value)):
            yield from ((f"{variable}_PASSWORD", value[found.start : found.stop]) for found in passwords)
        elif _is_secret(variable, value):
            yield variable, value
        elif "://" in value:
            yield from ((f"{variable}_TOKEN", part) for part in re.split("[/?&=@:]", value)[4:] if looks_random(part))


def _pairs(name: str, data: bytes, text: str) -> Iterator[tuple[str, str]]:
    if _ENV_FILE.fullmatch(name):
        yield from assignments(data)
        # A key that is commented out, or on a line that does not parse, usually still works.
        text = "\n".join(line for line in text.split("\n") if not re.match(r"(?:export )?\w+=(?![\"'])", line))
    if name.endswith("netrc"):
        yield from (("password", value) for value in re.findall(r"\bpassword\s+(\S+)", text))
    elif name in (".pgpass", ".htpasswd"):
        yield from (("password", line.rpartition(":")[2]) for line in text.split("\n") if ":" in line)
    elif name.endswith(".csv"):
        names, *rows = (line.replace('"', "").split(",") for line in text.split("\n"))
        yield from (pair for row in rows for pair in zip(names, row, strict=False))
    elif name == ".git-credentials":
        yield from (("URL", line) for line in text.split())
    elif re.fullmatch(r"[^\s:=]+=*", text.strip()):
        yield "SECRET", text.strip()
    else:
        for match in _PAIR.finditer(text):
            yield match[1], match[2] or match[3] or match[4] or ""


def _is_secret(name: str, value: str) -> bool:
    if not value.strip() or "://" in value or is_unfilled(value):
        return False
    if re.search("public|publishable", name, re.IGNORECASE) or name == "PWD":
        return False
    is_sensitive = _SENSITIVE.search(name) and not _ABOUT_A_SECRET.search(name)
    return bool(is_sensitive) or (looks_random(value) and " " not in value and not value.startswith(("/", "./", "~")))
