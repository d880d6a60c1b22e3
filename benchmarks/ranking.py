"""Measures how often the code map finds the file that a change request is about.

    python benchmarks/ranking.py [REQUESTS.toml]

The package named in the requests file is fetched by pip into a temporary folder, and is read but never run.
"""

import argparse
import subprocess
import sys
import tempfile
import tomllib
import zipfile
from pathlib import Path

from pilot.codemap.index import CodeMap
from pilot.data import Data, digest

TOP = 5
OVERVIEW_CHARACTERS = 6000


class Request(Data):
    text: str
    file: str


class Suite(Data):
    package: str
    requests: list[Request]


def fetch(package: str, folder: Path) -> dict[str, bytes]:
    download = [sys.executable, "-m", "pip", "download", "--quiet", "--disable-pip-version-check", "--no-deps"]
    subprocess.run([*download, "--only-binary=:all:", "--dest", str(folder), package], check=True)
    with zipfile.ZipFile(next(folder.glob("*.whl"))) as wheel:
        return {name: wheel.read(name) for name in wheel.namelist() if not name.endswith("/")}


def as_text(content: bytes) -> str | None:
    return None if b"\0" in content else content.decode(errors="replace")


def measure(suite: Suite, contents: dict[str, bytes], code_map: CodeMap) -> None:
    if missing := [request.file for request in suite.requests if request.file not in contents]:
        sys.exit(f"{suite.package} does not hold {', '.join(missing)}. Correct the requests file.")
    files = {path: digest(content) for path, content in contents.items()}
    texts = {path: as_text(content) for path, content in contents.items()}
    print(f"{suite.package}: {len(files)} files, {sum(path.endswith('.py') for path in files)} of them Python\n")
    print("place  overview  file")
    in_top = in_either = 0
    for request in suite.requests:
        ranked = code_map.rank(files, texts.get, request.text)
        is_listed = request.file in code_map.overview(files, texts.get, ranked, OVERVIEW_CHARACTERS).split("\n")
        in_top += request.file in ranked[:TOP]
        in_either += request.file in ranked[:TOP] or is_listed
        place = ranked.index(request.file) + 1 if request.file in ranked else "-"
        print(f"{place:>5}  {'yes' if is_listed else 'no':<8}  {request.file}")
    total = len(suite.requests)
    print(f"\nIn the top {TOP}: {in_top}/{total} ({in_top / total:.0%})")
    print(f"There or in a {OVERVIEW_CHARACTERS:,}-character overview: {in_either}/{total} ({in_either / total:.0%})")


def main() -> None:
    parser = argparse.ArgumentParser(description="Measures how often the code map finds the file that must change.")
    parser.add_argument("requests", nargs="?", type=Path, default=Path(__file__).with_name("ranking_requests.toml"))
    suite = Suite.model_validate(tomllib.loads(parser.parse_args().requests.read_text(encoding="utf-8")))
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        measure(suite, fetch(suite.package, folder), CodeMap(folder / "codemap.db"))


if __name__ == "__main__":
    main()
