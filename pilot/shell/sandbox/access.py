"""What a sandboxed command may reach. Both kinds of sandbox enforce this one description."""

import os
import sys
from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path

from pilot.base.paths import RECORD_FOLDER, cache_folder, settings_folder
from pilot.shell.environment import LOCATIONS, base_python, holds_credential, search_path
from pilot.shell.python_environments import activated_environment
from pilot.shell.sandbox.git_layout import find_layout
from pilot.shell.sandbox.grants import Grants
from pilot.shell.sandbox.programs import holds_home, installation, interpreter_of, linked_from
from pilot.shell.sandbox.workspaces import workspace_roots

_SYSTEM = """
    /usr /bin /sbin /lib /lib32 /lib64 /libx32 /etc /opt /sys /snap /nix/store /nix/var/nix/profiles /gnu/store
    /run/current-system /home/linuxbrew/.linuxbrew /var/cache/fontconfig /var/lib/ca-certificates
"""
_SYSTEM_SECRETS = """
    /etc/shadow /etc/shadow- /etc/gshadow /etc/gshadow- /etc/ssh /etc/ssl/private /etc/pki/tls/private /etc/kubernetes
    /etc/letsencrypt /etc/wireguard /etc/NetworkManager/system-connections /etc/krb5.keytab /etc/environment
"""
_TOOLCHAINS = """
    .pyenv .nvm .volta .fnm .nodenv .rustup .cargo/bin .asdf .tool-versions .rbenv .rvm .sdkman .bun/bin .deno/bin
    .nix-profile .local/lib .local/pipx .local/share/pipx .local/share/uv/python .local/share/uv/tools
    .local/share/mise/installs .local/share/fnm .config/git/ignore .cache/ms-playwright
"""
_TOOL_SETTINGS = """
    .config/pip/pip.conf .pip/pip.conf .config/uv/uv.toml .cargo/config.toml .config/mise/config.toml .gitconfig
    .config/git/config
"""
# The home folder is hidden whole. These matter when the project or a granted folder contains it.
_CREDENTIALS = """
    .ssh .gnupg .aws .azure .kube .docker .config .netrc .npmrc .yarnrc.yml .pypirc .pgpass .my.cnf .git-credentials
    .cargo/credentials .cargo/credentials.toml .gem/credentials .m2/settings.xml .gradle/gradle.properties .vault-token
    .terraform.d .password-store .local/share/keyrings .cache/huggingface/token .mozilla .bash_history .zsh_history
    .bashrc .bash_profile .profile .zshrc .zshenv
"""


@dataclass(frozen=True)
class Mount:
    """A folder that commands see at another path than its own. Only Bubblewrap can do that."""

    source: Path
    target: Path
    writable: bool = False
    layer: Path | None = None
    """The folder that takes whatever is written, while the source stays as it is."""


@dataclass(frozen=True)
class Access:
    """Whatever is not listed is out of reach. Where paths nest, the deepest decides."""

    readable: tuple[Path, ...] = ()
    writable: tuple[Path, ...] = ()
    sockets: tuple[Path, ...] = ()
    hidden: tuple[Path, ...] = ()
    network: bool = True
    mounts: tuple[Mount, ...] = ()

    def plus(self, *, readable: Iterable[Path] = (), writable: Iterable[Path] = ()) -> "Access":
        return replace(self, readable=(*self.readable, *readable), writable=(*self.writable, *writable))

    def shows(self, path: Path) -> bool:
        real = path.resolve()
        shown = [each.resolve() for each in (*self.readable, *self.writable)]
        around = [each for each in (*self.hidden, *shown) if real.is_relative_to(each)]
        return bool(around) and max(around, key=lambda each: len(each.parts)) not in self.hidden


def project_access(root: Path, grants: Grants, *, network: bool) -> Access:
    home = Path.home()
    readable, writable, sockets = (
        [root / Path(name).expanduser() for name in names]
        for names in (grants.paths, grants.writable_paths, grants.sockets)
    )
    granted = {path.resolve() for path in (*readable, *writable)}
    secrets = [home, *_under(home, _CREDENTIALS), *_under(Path("/"), _SYSTEM_SECRETS)]
    hidden = {path.resolve() for path in _existing(secrets)} - granted - {root}
    hidden |= {settings_folder().resolve(), cache_folder().resolve()}
    tools = [path for path in _tools(home, root) if path.resolve() not in hidden and not holds_home(path)]

    def outside(paths: Iterable[Path]) -> tuple[Path, ...]:
        # A command can turn any path in the project into a link to somewhere else.
        return tuple(path for path in _existing(paths) if not path.is_relative_to(root))

    return Access(
        readable=outside([*_under(Path("/"), _SYSTEM), Path("/etc/resolv.conf").resolve(), *tools, *readable]),
        writable=(root, *outside(writable)),
        sockets=outside(sockets),
        hidden=tuple(sorted(hidden)),
        network=network,
    )


def repository_and_record(root: Path) -> list[Path]:
    """What commands may read but should not write. It is asked for each command, as both appear during a build."""
    paths = [root / name for name in (".git", RECORD_FOLDER) if not (root / name).is_symlink()]
    layout = find_layout(root)
    if layout and layout.top == root:
        paths += [layout.folder, layout.common]
    elif layout and not holds_home(layout.top):
        paths += [layout.top, layout.folder, layout.common]
    return _existing([*paths, *workspace_roots(root)])


def _tools(home: Path, root: Path) -> list[Path]:
    named = (Path(os.environ.get(name, "")) for name in LOCATIONS)
    return _existing(
        [
            *_under(home, _TOOLCHAINS),
            *(file for file in _under(home, _TOOL_SETTINGS) if _is_free_of_credentials(file)),
            *map(installation, search_path()),
            *_behind_links(root),
            *(path for path in named if path.is_absolute()),
            Path(sys.base_prefix),
            base_python(),
        ]
    )


def _behind_links(root: Path) -> list[Path]:
    """The activated environment, and whatever it and the links on PATH lead to."""
    system = _under(Path("/"), _SYSTEM)
    # The links in these number hundreds, and lead nowhere else.
    entries = [entry for entry in search_path() if entry.resolve() not in _under(Path("/usr"), "bin sbin")]
    paths = [path for entry in entries for path in linked_from(entry, root)]
    if activated := activated_environment():
        paths += [activated, *interpreter_of(activated, root)]
    return [path for path in dict.fromkeys(paths) if not any(map(path.is_relative_to, system))]


def _is_free_of_credentials(file: Path) -> bool:
    try:
        return not holds_credential(file.read_text(errors="replace"))
    except OSError:
        return False


def _under(folder: Path, names: str) -> list[Path]:
    return [folder / name for name in names.split()]


def _existing(paths: Iterable[Path]) -> list[Path]:
    return [path for path in dict.fromkeys(paths) if os.access(path, os.F_OK)]
