import os
import subprocess
import sys
import threading
from contextlib import ExitStack
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pilot.base.data import Entry, digest
from pilot.base.errors import PilotError, Refused
from pilot.copies.copies import Copies
from pilot.copies.source import Source
from pilot.files.file import Change, File
from pilot.shell.sandbox.grants import Grants
from tests.copies.conftest import Project, contents, data_changes, make_copies, ran
from tests.shell.support import Sleep, eventually, git, linux_only, write

FILES = {
    ".gitignore": "*.db\ndata/\n",
    "a.py": "a\n",
    "src/b.py": "b\n",
    "app.db": "rows",
    "data/x": "x",
    ".env": "K=1\n",
}


def test_commands_change_the_copy_alone_and_the_next_lease_is_clean(project):
    project.write({**FILES, "big.csv": b"1,2\n" * 3_000_000})
    before = contents(project.root)
    with project.lease({"a.py": "draft\n"}) as copy:
        assert ran(copy, "cat a.py app.db data/x .env; wc -c < big.csv").split() == ["draft", "rowsxK=1", "12000000"]
        ran(copy, "for f in a.py app.db data/new .env big.csv new.py; do echo z > $f; done; rm -r src data/x")
        ran(copy, "mkdir -p __pycache__ web/node_modules; touch __pycache__/a.pyc web/node_modules/m .gitignore")
        assert copy.changes() == [
            Change("a.py", File(b"draft\n"), File(b"z\n")),
            Change("new.py", None, File(b"z\n")),
            Change("src/b.py", File(b"b\n"), None),
        ]
        changed = dict.fromkeys([".env", "app.db", "big.csv"], "changed")
        assert data_changes(copy) == {**changed, "data/new": "created", "data/x": "deleted"}
    assert contents(project.root) == before
    with project.lease() as copy:
        assert contents(copy.shell.folder) == before
        assert (copy.changes(), copy.data_changes()) == ([], [])


def test_new_files_are_sorted_by_the_rules_of_a_snapshot(plain):
    plain.write({".gitignore": ".*\n!.gitignore\n", "old.txt": "old", "grows.txt": ""})
    with plain.lease() as copy:
        ran(copy, "printf 'old.txt\\nout/\\n' >> .gitignore; mkdir out lib; touch out/a lib/b id_rsa; mkfifo pipe")
        ran(copy, "head -c 11000000 /dev/zero | tee grows.txt > large; git init -q nested; touch nested/c")
        ran(copy, """python -c 'import sqlite3; sqlite3.connect("notes").execute("create table t (x)")'""")
        assert [change.path for change in copy.changes()] == [".gitignore", "lib/b"]
        assert list(data_changes(copy)) == ["grows.txt", "id_rsa", "large", "nested/c", "notes", "out/a"]


def test_an_edit_that_keeps_the_size_and_the_time_is_seen_and_undone(plain):
    plain.write({"a": "one"})
    for _ in range(20):
        with plain.lease() as copy:
            file = copy.shell.folder / "a"
            status = file.stat()
            assert file.read_text() == "one"
            file.write_text("two")
            os.utime(file, ns=(status.st_atime_ns, status.st_mtime_ns))
            assert len(copy.changes()) == 1


def test_only_what_differs_is_written_again_even_by_another_run(plain):
    plain.write({f"f{number}": str(number) for number in range(30)})
    with plain.lease():
        pass
    source, read = plain.source({"f1": "new"}), []
    with Copies(plain.copies.shell).lease(Source(source.tree, lambda each: read.append(each) or source.read(each))):
        assert read == [source.tree["f1"]]


_NAMES = st.sampled_from(["a", "b", "a/a", "a/b", "b/a/a", "c.db", "b/c.db"])
_FILES = st.sampled_from([File(b"1"), File(b"2"), File(b"1", 0o755), File(b"b", "link")])
_LITTER = st.sampled_from(["rm -rf {0}", "echo x > {0}", "mkdir -p {0}/d", "chmod 0 {0}", "rm -rf {0}; ln -s {1} {0}"])
_ROUND = st.tuples(st.integers(0, 2), st.dictionaries(_NAMES, _FILES), st.lists(st.tuples(_LITTER, _NAMES), max_size=3))


@settings(max_examples=25)
@given(st.lists(_ROUND, min_size=2, max_size=4))
def test_a_copy_holds_its_source_whatever_came_before(tmp_path_factory, rounds):
    folder = tmp_path_factory.mktemp("copies")
    project, outside = Project(folder / "app", "none"), folder / "outside"
    project.write({".gitignore": "*.db\n", "b/c.db": "data"})
    for name in ("a/a", "b", "c.db"):
        write(outside / name, "mine")
    mine = contents(outside)
    runs = [project.copies, Copies(project.copies.shell)]
    for run, files, litter in rounds:
        draft = {path: file for path, file in files.items() if not any(each.startswith(f"{path}/") for each in files)}
        source = project.source(draft)
        with (runs[run] if run < 2 else Copies(project.copies.shell)).lease(source) as copy:
            held = contents(copy.shell.folder)
            expected = {path: digest(source.read(entry).data) for path, entry in source.tree.items()}
            expected = ({} if "b" in draft else {"b/c.db": digest("data")}) | expected
            assert {
                path: each if isinstance(each, str) else digest(str(each)) for path, each in held.items()
            } == expected
            assert not [above for above, folders, files in os.walk(copy.shell.folder) if not folders and not files]
            for command, name in litter:
                if Path(os.path.realpath(copy.shell.folder / name)).is_relative_to(copy.shell.folder):
                    subprocess.run(
                        command.format(name, outside), shell=True, cwd=copy.shell.folder, capture_output=True
                    )
            copy.changes(), copy.data_changes()
    assert contents(outside) == mine


def test_leases_that_overlap_are_apart(project):
    project.write({"n": ""})
    together, seen = threading.Barrier(3), {}

    def work(number):
        with project.lease({"n": str(number)}) as copy:
            together.wait(60)
            ran(copy, "cp n m")
            together.wait(60)
            seen[number] = ran(copy, "cat m")

    threads = [threading.Thread(target=work, args=(number,)) for number in range(3)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert seen == {0: "0", 1: "1", 2: "2"}


@linux_only
def test_a_copy_is_not_lent_again_while_a_killed_runs_command_lives(plain):
    plain.write({"a": "a"})
    sleep = Sleep()
    script = f"""
from pathlib import Path
from tests.copies.conftest import Project
with Project(Path({str(plain.root)!r}), "none").lease() as copy:
    print(copy.shell.folder, flush=True)
    copy.shell.run("trap '' TERM; echo b > a; touch stray; {sleep}", timeout=100)
"""
    with subprocess.Popen([sys.executable, "-c", script], stdout=subprocess.PIPE, text=True) as pilot:
        theirs = pilot.stdout.readline().strip()
        eventually(sleep.count)
        pilot.kill()
    with plain.lease() as copy:
        assert str(copy.shell.folder) != theirs or not sleep.count()

    def is_reused():
        with plain.lease() as copy:
            assert contents(copy.shell.folder) == contents(plain.root)
            return str(copy.shell.folder) == theirs

    eventually(is_reused)


def test_a_shell_ends_with_its_lease(plain):
    with ExitStack() as stack:
        with plain.lease() as copy:
            server = stack.enter_context(copy.shell.start(str(Sleep())))
        eventually(lambda: server.status is not None)
    with pytest.raises(Refused):
        copy.shell.run("true", timeout=10)


def test_links_into_the_project_lead_into_the_copy(project):
    project.write({**FILES, "../beside": "beside"})
    (project.root.parent / "alias").symlink_to(project.root)
    links = {
        "absolute": project.root / "a.py",
        "around": "../app/a.py",
        "data/alias": project.root.parent / "alias/a.py",
    }
    for name, target in links.items():
        (project.root / name).symlink_to(target)
    before = contents(project.root)
    with project.lease() as copy:
        assert ran(copy, "for f in absolute around data/alias; do echo $f >> $f; done; cat a.py").split() == [
            "a",
            *links,
        ]
        assert [change.path for change in copy.changes()] == ["a.py"]
    assert contents(project.root) == before


def test_neither_the_projects_path_nor_a_grant_leads_back(confined):
    confined.write(FILES)
    (confined.root / "up").symlink_to("..")
    before = contents(confined.root)
    copies = make_copies(confined.root, confined.platform, Grants(writable_paths=(str(confined.root.parent),)))
    with copies.lease(confined.source()) as copy:
        copy.shell.run(f"echo z > '{confined.root}/a.py'; echo z > up/app/app.db; rm -r up/app/src", timeout=60)
    assert contents(confined.root) == before


@pytest.mark.parametrize("place", [".", "apps/shop"])
def test_git_reads_the_users_history_and_cannot_change_it(project, place):
    top = project.root
    project.write({"shared/lib.txt": "lib\n", f"{place}/a.py": "a\n", f"{place}/.gitignore": "node_modules/\n"})
    project.write({f"{place}/node_modules/m/index.js": ""})
    for words in ("init -q", "add -A", "commit -qm First", "tag v1"):
        git(top, *words.split())
    before = contents(top)
    with Project((top / place).resolve(), project.platform).lease({"a.py": "draft\n"}) as copy:
        assert ran(copy, "git status --short; git log --format=%s; git describe --tags") == "M a.py\nFirst\nv1"
        assert "+draft" in ran(copy, "git diff")
        assert ran(copy, 'cat "$(git rev-parse --show-toplevel)/shared/lib.txt"') == "lib"
        writes = "git -c user.name=A -c user.email=a@b commit -am Second; git tag -d v1; git config a.b c; git gc"
        copy.shell.run(writes, timeout=60)
        assert (copy.changes(), copy.data_changes()) == ([], [])
    assert contents(top) == before


def test_a_repository_that_the_user_starts_meanwhile_is_theirs(confined):
    with confined.lease() as copy, copy.shell.start(str(Sleep())):
        git(confined.root, "init", "-q")
    assert (confined.root / ".git/HEAD").exists()


def test_output_can_be_made_relative(project):
    with project.lease() as copy:
        assert ran(copy, "pwd") == str(copy.shell.root)
        assert copy.shell.relative(ran(copy, "echo $PWD/a.py")) == "a.py"
        assert (copy.shell.root == project.root) == (copy.shell.sandbox.kind == "bubblewrap")


@pytest.mark.parametrize(("path", "mode"), [("../out", 0o644), (".git/config", 0o644), ("/abs", 0o644), ("a", 0o4755)])
def test_a_strangers_snapshot_writes_nowhere_else(plain, path, mode):
    source = Source({path: Entry(mode, "x")}, lambda _: File(b"x", mode))
    with pytest.raises(PilotError, match="No working copy can hold"), plain.copies.lease(source):
        pass
