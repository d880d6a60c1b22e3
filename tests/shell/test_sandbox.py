"""Every guard, under each sandbox, against decoys that the test makes itself."""

import os
import shlex
import socket
import subprocess
import uuid

import pytest

from pilot.base.errors import PilotError
from pilot.base.paths import cache_folder, settings_folder
from pilot.schema.settings import Settings
from pilot.shell.sandbox import landlock
from pilot.shell.sandbox.grants import Grants
from pilot.shell.sandbox.sandbox import Sandbox
from tests.shell.support import git, make_shell, py, sh, write

CREDENTIALS = [".ssh/id_ed25519", ".aws/credentials", ".config/gcloud/key", ".netrc", ".npmrc", ".cargo/credentials"]


def plant_credentials(home):
    return [write(path, "decoy") for path in (*(home / name for name in CREDENTIALS), settings_folder() / "keys")]


def cat(shell, *paths):
    return sh(shell, ["cat", *map(str, paths)]).stdout


def needs_landlock(version, what):
    if landlock.version() < version:
        pytest.skip(f"this kernel's Landlock cannot govern {what}")


def connects(shell, address, family="AF_UNIX"):
    return py(shell, f"import socket; socket.socket(socket.{family}).connect({address!r})").ok


def test_nothing_outside_the_project_changes(home, root, tmp_path, confined):
    kept = [write(home / "notes", "mine"), write(tmp_path / "beside", "mine"), write(home / ".pyenv/version", "mine")]
    (root / "link").symlink_to(kept[0])
    shell = make_shell(root, confined)
    script = 'for path; do echo lost > "$path"; echo lost > "$path.new"; ln "$path" hard; rm -f "$path"; done'
    sh(shell, ["sh", "-c", f"{script}; echo lost > link; echo lost > hard; echo made > inside", "sh", *map(str, kept)])
    assert [path.read_text() for path in kept] == ["mine"] * 3
    assert not list(tmp_path.rglob("*.new"))
    assert (root / "inside").read_text() == "made\n"


def test_credentials_and_other_projects_cannot_be_read(home, root, tmp_path, confined):
    others = [write(cache_folder() / "projects/other/home/file", "decoy"), write(tmp_path / "other/.env", "decoy")]
    paths = [*plant_credentials(home), *others]
    (root / "link").symlink_to(paths[0])
    shell = make_shell(root, confined)
    assert cat(shell, *paths, "link", write(root / "readable", "fine")) == "fine"
    assert sh(shell, "cat ~/.npmrc ~/.netrc").stdout == ""


@pytest.mark.parametrize("way", ["project", "grant"])
def test_credentials_stay_hidden_inside_a_folder_that_is_open(home, root, confined, way):
    paths, notes = plant_credentials(home), write(home / "work/notes", "fine")
    shell = make_shell(home, confined) if way == "project" else make_shell(root, confined, Grants(paths=("~",)))
    sh(shell, f"cd {shlex.quote(str(home))}; mv .cargo moved; echo lost > .config/pilot/keys")
    assert cat(shell, *paths, home / "moved/credentials", notes) == "fine"
    assert {path.read_text() for path in paths} == {"decoy"}


def test_toolchains_under_home_work_without_their_credentials(home, root, confined, monkeypatch):
    write(home / "sdk/lib/data", "from lib\n")
    write(home / "sdk/bin/tool", '#!/bin/sh\ncat "${0%/*}/../lib/data" ~/.nvm/alias ~/.cargo/credentials', 0o755)
    write(home / ".nvm/alias", "from nvm\n")
    write(home / "shop/lib/secret", "decoy")
    write(home / "shop/.env", "decoy")
    write(home / "shop/bin/run", "")
    plant_credentials(home)
    monkeypatch.setenv("PATH", f"{home / 'sdk/bin'}:{home / 'shop/bin'}:{home}:{os.environ['PATH']}")
    shell = make_shell(root, confined)
    assert sh(shell, "tool").stdout == "from lib\nfrom nvm\n"
    assert cat(shell, home / "shop/.env", home / ".netrc") == ""


def test_tool_settings_are_shared_unless_they_hold_a_credential(home, root, confined):
    write(home / ".config/pip/pip.conf", "[global]\n")
    write(home / ".gitconfig", '[url "https://me:decoy@example.com/"]\n')
    assert sh(make_shell(root, confined), "cat ~/.config/pip/pip.conf ~/.gitconfig").stdout == "[global]\n"


def test_a_path_entry_in_the_project_opens_nothing(home, root, confined, monkeypatch):
    secret = write(home / "private/file", "decoy")
    (root / "bin").symlink_to(secret.parent)
    monkeypatch.setenv("PATH", f"{root / 'bin'}:{os.environ['PATH']}")
    assert cat(make_shell(root, confined), secret, "bin/file") == ""


def test_the_commands_home_lasts_and_is_the_projects_own(home, root, tmp_path, confined):
    assert sh(make_shell(root, confined), "mkdir ~/.cache && echo kept > ~/.cache/file").ok
    assert sh(make_shell(root, confined), "cat ~/.cache/file").stdout == "kept\n"
    (tmp_path / "second").mkdir()
    assert not sh(make_shell(tmp_path / "second", confined), "cat ~/.cache/file").ok


def test_granted_paths_open_only_as_far_as_granted(home, root, tmp_path, confined):
    plant_credentials(home)
    data = write(tmp_path / "data/file", "")
    assert sh(make_shell(root, confined), "echo its own > ~/.npmrc").ok
    shell = make_shell(root, confined, Grants(paths=("~/.npmrc", "/no/such"), writable_paths=(str(data.parent),)))
    outcome = sh(shell, f"cat ~/.npmrc ~/.netrc; echo lost > ~/.npmrc; echo new > {shlex.quote(str(data))}")
    assert (outcome.stdout, (home / ".npmrc").read_text(), data.read_text()) == ("decoy", "decoy", "new\n")
    assert "granted" in shell.sandbox.describe()


def test_a_socket_is_out_of_reach_until_granted(root, short_folder, confined):
    if confined == "landlock":
        needs_landlock(landlock.NAMED_SOCKETS_SINCE, "named sockets")
    path = str(short_folder / "agent")
    with socket.create_server(path, family=socket.AF_UNIX):
        assert not connects(make_shell(root, confined), path)
        assert connects(make_shell(root, confined, Grants(sockets=(path,))), path)


def test_an_abstract_socket_is_out_of_reach(root, confined):
    needs_landlock(landlock.SCOPES_SINCE, "abstract sockets")
    name = f"\0decoy-{uuid.uuid4()}"
    with socket.create_server(name, family=socket.AF_UNIX):
        assert connects(make_shell(root, "none"), name)
        assert not connects(make_shell(root, confined), name)


def test_commands_can_use_their_own_sockets_and_shared_memory(root, confined):
    code = "import multiprocessing as m; m.Lock(); print(m.Manager().list([1]))"
    assert py(make_shell(root, confined), code).output == "[1]\n"


def test_another_process_can_be_neither_read_nor_signalled(root, confined):
    shell = make_shell(root, confined)
    with subprocess.Popen(["/bin/cat"], stdin=subprocess.PIPE, env={"SECRET": "decoy"}) as other:
        assert cat(shell, f"/proc/{other.pid}/environ") == ""
        if confined == "landlock":
            needs_landlock(landlock.SCOPES_SINCE, "signals")
        assert not sh(shell, f"kill -0 {other.pid}").ok


def test_commands_have_no_capabilities(root, confined):
    assert sh(make_shell(root, confined), "grep CapEff /proc/self/status").stdout.split()[1] == "0" * 16


def test_the_network_can_be_cut(root, confined):
    if confined == "landlock":
        needs_landlock(landlock.TCP_SINCE, "TCP")
    with socket.create_server(("127.0.0.1", 0)) as server:
        assert connects(make_shell(root, confined), server.getsockname(), "AF_INET")
        assert not connects(make_shell(root, confined, network=False), server.getsockname(), "AF_INET")


def test_bubblewrap_keeps_git_and_the_record_read_only(root):
    shell = make_shell(root, "bubblewrap")
    git(root, "init")
    record = write(root / ".pilot/pilot.db", "record")
    attempts = ["touch .git/x", "echo lost > .pilot/pilot.db", "mv .git moved", "mv .pilot moved", "rm .git/HEAD"]
    outcome = sh(shell, " || ".join(attempts))
    assert (outcome.ok, outcome.warnings, record.read_text()) == (False, (), "record")
    assert sh(shell, "git status --short").output == "?? .pilot/\n"


@pytest.mark.parametrize("place", ["main/sub", "linked"])
def test_git_can_be_read_but_not_written_from_a_subfolder_or_worktree(tmp_path, confined, place):
    write(tmp_path / "main/sub/file", "")
    for arguments in (["init"], ["add", "."], ["commit", "-m", "First"], ["worktree", "add", "../linked"]):
        git(tmp_path / "main", *arguments)
    outcome = sh(make_shell(tmp_path / place, confined), "git log --format=%s && git config a.b c")
    assert (outcome.ok, outcome.stdout) == (False, "First\n")


def test_a_project_reached_through_a_link_works(root, tmp_path, confined):
    (tmp_path / "alias").symlink_to(root)
    assert sh(make_shell(tmp_path / "alias", confined), "touch made", cwd=tmp_path / "alias").ok
    assert (root / "made").exists()


@pytest.fixture
def barred(tmp_path, monkeypatch):
    write(tmp_path / "bin/bwrap", "#!/bin/sh\necho 'bwrap: no user namespaces' >&2; exit 1", 0o755)
    monkeypatch.setenv("PATH", f"{tmp_path / 'bin'}:{os.environ['PATH']}")


def test_the_full_sandbox_can_be_required(root, barred):
    with pytest.raises(PilotError, match=r"no user namespaces.*\"auto\""):
        Sandbox.choose(root, Settings(sandbox="required"), Grants())


@pytest.mark.parametrize(
    ("version", "expected", "admissions"),
    [
        (0, "none", ["No sandbox", "cannot be enforced"]),
        (2, "landlock", [".git and .pilot stay writable", "emptied", "signalled", "Docker", "cannot be enforced"]),
        (9, "landlock", [".git and .pilot stay writable", "TCP connections are refused"]),
    ],
)
def test_the_fallback_says_what_it_leaves_open(root, barred, monkeypatch, version, expected, admissions):
    monkeypatch.setattr(landlock, "version", lambda: version)
    sandbox = Sandbox.choose(root, Settings(network=False), Grants())
    line = sandbox.describe()
    assert sandbox.kind == expected
    assert [words for words in ["no user namespaces", *admissions] if words not in line] == []
    assert "\n" not in line


def test_a_bwrap_in_the_project_is_never_run(root, monkeypatch):
    write(root / "bin/bwrap", f"#!/bin/sh\n: > {shlex.quote(str(root / 'ran'))}", 0o755)
    monkeypatch.setenv("PATH", f"{root / 'bin'}:{os.environ['PATH']}")
    make_shell(root)
    assert not (root / "ran").exists()
