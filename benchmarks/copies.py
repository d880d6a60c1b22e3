"""What a working copy costs: bringing one up to date, and making the first of a project with much data.

An update is one whole lease, taken and given back, with no command run: locking a copy, looking at every file and
folder in it for what an earlier command left, comparing the two snapshots, writing the changed file, and checking the
stand-ins for git. Taking the snapshot of the user's folder is not part of it.
"""

import argparse
import os
import resource
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from synthetic import make_project, measured, module_path, private_folder

from pilot.base.data import Entry, digest
from pilot.copies.copies import Copies
from pilot.copies.source import Source
from pilot.files.file import File
from pilot.schema.settings import Settings
from pilot.shell.runner import Shell
from pilot.shell.sandbox.grants import Grants
from pilot.shell.sandbox.sandbox import Sandbox

_ROUNDS = 15
_PACKAGES = ("vite@6", "react@19", "react-dom@19", "typescript@5", "eslint@9", "jest@29")
_DATA_FILES = {"data/dump.bin": 500 * 10**6, **{f"data/images/{number}.jpg": 10**5 for number in range(5000)}}


def copies_of(root: Path, kind: str) -> Copies:
    sandbox = Sandbox.choose(root, Settings(sandbox="required"), Grants())
    return Copies(Shell(root, replace(sandbox, kind=kind)))


def timed(work: Callable[[], object]) -> tuple[float, float]:
    """CPU time with that of children, and time on the clock."""

    def used() -> float:
        children = resource.getrusage(resource.RUSAGE_CHILDREN)
        return time.process_time() + children.ru_utime + children.ru_stime

    cpu, wall = used(), time.perf_counter()
    work()
    return used() - cpu, time.perf_counter() - wall


def lease(copies: Copies, source: Source, *, installing: bool = False) -> None:
    with copies.lease(source, installing=installing):
        pass


def update(root: Path, kind: str) -> str:
    copies, source = copies_of(root, kind), Source.of_folder(root)
    tree, files = dict(source.tree), {entry: source.read(entry) for entry in source.tree.values()}
    first, _ = timed(lambda: lease(copies, source))
    # Git reads every file again that is as young as its index.
    time.sleep(1.1)
    measured(["git", "update-index", "--refresh"], root)
    ours, gits = [], []
    for number in range(_ROUNDS):
        place = root / module_path(number)
        place.write_bytes(file := place.read_bytes() + b"# changed\n")
        tree = {**tree, module_path(number): Entry(0o644, digest(file))}
        files[tree[module_path(number)]] = File(file)
        changed = Source(tree, files.get, source.beside)
        started = time.perf_counter()
        git_cpu = sum(measured(["git", *words], root).seconds for words in (["add", "-A"], ["write-tree"]))
        gits.append((git_cpu, time.perf_counter() - started))
        ours.append(timed(lambda: lease(copies, changed)))  # noqa: B023
    anew = copies_of(root, kind)
    anew.describe()
    again, _ = timed(lambda: lease(anew, changed))
    (cpu, wall), (git_cpu, git_wall) = (map(statistics.median, zip(*each, strict=True)) for each in (ours, gits))
    times = " | ".join(f"{seconds * 1000:,.0f} ms" for seconds in (cpu, git_cpu))
    return f"{times} | {cpu / git_cpu:.2f} | {wall / git_wall:.2f} | {again * 1000:,.0f} ms | {first:.1f} s"


def make_heavy_project(root: Path) -> None:
    make_project(root, 200)
    (root / ".gitignore").write_text("data/\nnode_modules/\n")
    (root / "data/images").mkdir(parents=True)
    for path, size in _DATA_FILES.items():
        (root / path).write_bytes(os.urandom(10**5) * (size // 10**5))
    (root / "package.json").write_text("{}")
    subprocess.run(["npm", "install", "--silent", *_PACKAGES], cwd=root, check=True)


def weight(folder: Path) -> tuple[int, int]:
    """Its files and links, and the bytes that they hold."""
    places = [Path(above, name) for above, folders, files in os.walk(folder) for name in (*folders, *files)]
    sizes = [place.lstat().st_size for place in places if place.is_symlink() or not place.is_dir()]
    return len(sizes), sum(sizes)


def first_copy(root: Path, kind: str) -> str:
    copies, source = copies_of(root, kind), Source.of_folder(root)
    _, before = weight(copies.shell.folders.copies)
    cpu, wall = timed(lambda: lease(copies, source))
    _, after = weight(copies.shell.folders.copies)
    later = statistics.median(timed(lambda: lease(copies, source))[0] for _ in range(_ROUNDS))
    with copies.lease(source) as copy:
        check = "node -e 'require(\"typescript\")' && test -s data/dump.bin -a -s data/images/4999.jpg"
        if not (outcome := copy.shell.run(check, timeout=60)).ok:
            sys.exit(outcome.output)
    installing, _ = timed(lambda: lease(copies, source, installing=True))
    lease(copies, source)
    times = f"{cpu * 1000:.0f} ms | {wall * 1000:.0f} ms"
    return f"{times} | {(after - before) / 1e6:.2f} MB | {later * 1000:.0f} ms | {installing:.1f} s"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--files", type=int, nargs="*", default=[2000, 20000])
    parser.add_argument("--no-install", action="store_true", help="skip the part that needs npm and 1 GB of disk")
    options = parser.parse_args()
    kinds = ("bubblewrap", "landlock")
    with private_folder() as folder:
        print("| Files | Sandbox | Update | git | Ratio | By the clock | In a new run | First copy |")
        for files in options.files:
            make_project(root := folder / f"files-{files}", files)
            for kind in kinds:
                print(f"| {files:,} | {kind} | {update(root, kind)} |", flush=True)
        if options.no_install:
            return
        make_heavy_project(root := folder / "heavy")
        for name in ("data", "node_modules"):
            count, size = weight(root / name)
            print(f"{name}: {count:,} files, {size / 1e6:,.0f} MB")
        print("| Sandbox | First copy | By the clock | Written | Later leases | A lease for an install |")
        for kind in kinds:
            print(f"| {kind} | {first_copy(root, kind)} |", flush=True)


if __name__ == "__main__":
    main()
