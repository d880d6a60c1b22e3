"""Measures how often the faulty function is among the first suspects. No model is involved.

    python benchmarks/localisation.py [--faults N] [--seed N] [PACKAGE==VERSION ...]

Each package's source distribution is fetched by pip into a temporary folder. One-line faults are drawn at random,
at most one for each function, and those that the package's own tests notice are counted.
"""

import argparse
import ast
import copy
import os
import random
import subprocess
import sys
import tarfile
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from pilot.base.data import digest
from pilot.checks.faults.suspects import locate_fault
from pilot.checks.runner import Checker
from pilot.checks.stack_detection import is_test_file
from pilot.copies.copies import Copies
from pilot.copies.source import Source
from pilot.schema.checks import Check, Result, Stack, SuiteCheck
from pilot.schema.settings import Settings
from pilot.shell.runner import Shell
from pilot.shell.sandbox.grants import Grants
from pilot.shell.sandbox.sandbox import Sandbox

PACKAGES = ["toolz==1.0.0", "sqlparse==0.5.3"]
VARIABLES = {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1", "PYTHONPATH": "src"}
# A fault can make a loop that eats memory.
TESTS = SuiteCheck(command=f"ulimit -v 2000000; {sys.executable} -m pytest -q")
PAIRS = [
    (ast.Eq, ast.NotEq),
    (ast.Lt, ast.LtE),
    (ast.Gt, ast.GtE),
    (ast.Is, ast.IsNot),
    (ast.In, ast.NotIn),
    (ast.Add, ast.Sub),
    (ast.Mult, ast.FloorDiv),
    (ast.And, ast.Or),
]
SWAPS: dict[type, type] = {one: other for pair in PAIRS for one, other in (pair, pair[::-1])}


@dataclass(frozen=True)
class Fault:
    path: str
    line: int
    function: int
    """The line on which the innermost function around the fault is defined."""
    source: bytes


def fetch(package: str, folder: Path) -> Path:
    download = [sys.executable, "-m", "pip", "download", "--quiet", "--disable-pip-version-check", "--no-deps"]
    subprocess.run([*download, "--no-binary", package.partition("=")[0], "--dest", str(folder), package], check=True)
    archive = next(folder.glob("*.tar.gz"))
    with tarfile.open(archive) as sources:
        sources.extractall(folder, filter="data")
    return folder / archive.name.removesuffix(".tar.gz")


def mutated(node: ast.expr) -> ast.expr | None:
    node = copy.copy(node)
    if isinstance(node, ast.Compare) and type(node.ops[0]) in SWAPS:
        node.ops = [SWAPS[type(node.ops[0])](), *node.ops[1:]]
    elif isinstance(node, ast.BinOp | ast.BoolOp) and type(node.op) in SWAPS:
        node.op = SWAPS[type(node.op)]()
    elif isinstance(node, ast.UnaryOp) and isinstance(node.op, ast.Not):
        return node.operand
    elif isinstance(node, ast.Constant) and isinstance(node.value, int):
        node.value = (not node.value) if isinstance(node.value, bool) else node.value + 1
    else:
        return None
    return node


def faults_in(path: str, source: bytes) -> Iterator[Fault]:
    lines = source.splitlines(keepends=True)

    def walk(node: ast.AST, function: int) -> Iterator[Fault]:
        if function and isinstance(node, ast.expr) and node.lineno == node.end_lineno and (wrong := mutated(node)):
            old = lines[node.lineno - 1]
            new = old[: node.col_offset] + f"({ast.unparse(wrong)})".encode() + old[node.end_col_offset :]
            yield Fault(path, node.lineno, function, b"".join([*lines[: node.lineno - 1], new, *lines[node.lineno :]]))
        if isinstance(node, ast.FunctionDef):
            for statement in node.body:
                yield from walk(statement, node.lineno)
        elif not isinstance(node, ast.JoinedStr):
            for child in ast.iter_child_nodes(node):
                yield from walk(child, function)

    return walk(ast.parse(source), 0)


def places(package: str, root: Path, wanted: int, seed: int) -> Iterator[int | None]:
    """For each fault that the tests notice, the place of its function among the suspects."""
    paths = sorted(path.relative_to(root).as_posix() for path in root.rglob("*.py"))
    name = package.partition("=")[0]
    sources = [path for path in paths if path.removeprefix("src/").startswith(f"{name}/") and not is_test_file(path)]
    faults = [fault for path in sources for fault in faults_in(path, (root / path).read_bytes())]
    random.Random(seed).shuffle(faults)
    copies = Copies(Shell(root, Sandbox.choose(root, Settings(network=False), Grants(paths=(sys.prefix,)))))
    check = Check(id="tests", title="The tests", how=TESTS, owner="user")

    def tested(source: Source, timeout: float) -> Result:
        return Checker(copies, source, Stack(), timeout=timeout, variables=VARIABLES, keep_image=digest).run(check)

    baseline = tested(Source.of_folder(root), 300)
    if baseline.status != "passed":
        sys.exit(f"The tests of {package} fail with no fault in it:\n{baseline.evidence}")
    print(f"{package}: {baseline.summary}", flush=True)
    timeout = 10 + 4 * baseline.seconds
    counted: set[tuple[str, int]] = set()
    for fault in faults:
        if (fault.path, fault.function) in counted or len(counted) == wanted:
            continue
        original = (root / fault.path).read_bytes()
        (root / fault.path).write_bytes(fault.source)
        source = Source.of_folder(root)
        result = tested(source, timeout)
        suspects = locate_fault(copies, source, Stack(), check, result, timeout=2 * timeout, variables=VARIABLES)
        (root / fault.path).write_bytes(original)
        if result.status == "failed":
            counted.add((fault.path, fault.function))
            hits = (
                place
                for place, suspect in enumerate(suspects, 1)
                if suspect.path == fault.path
                and suspect.first_line <= fault.function <= fault.line <= suspect.last_line
            )
            place = next(hits, None)
            print(f"{place or '-':>4}  {fault.path}:{fault.line}  {result.summary[:60]}", flush=True)
            yield place


def report(title: str, found: list[int | None]) -> None:
    hits = {top: sum(place is not None and place <= top for place in found) for top in (1, 3, 5)}
    shares = ", ".join(f"top {top}: {count} ({count / max(len(found), 1):.0%})" for top, count in hits.items())
    print(f"{title}: {len(found)} faults; {shares}\n", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("packages", nargs="*", default=PACKAGES)
    parser.add_argument("--faults", type=int, default=30, help="for each package")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    everything: list[int | None] = []
    for package in options.packages:
        with tempfile.TemporaryDirectory() as folder:
            root = fetch(package, Path(folder).resolve() / "sources")
            os.environ["XDG_CACHE_HOME"] = f"{folder}/cache"
            found = list(places(package, root, options.faults, options.seed))
        report(package, found)
        everything += found
    report("In all", everything)


if __name__ == "__main__":
    main()
