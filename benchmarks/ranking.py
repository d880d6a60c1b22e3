"""Measures how often the first prompt of a change holds the file that must change.

    python benchmarks/ranking.py [REQUESTS.toml]

The package named in the requests file is fetched by pip into a temporary folder, and is read but never run.
"""

import argparse
import subprocess
import sys
import tomllib
import zipfile
from collections import Counter
from contextlib import closing
from pathlib import Path

from synthetic import PILOT, measured, private_folder

from pilot.base.data import Data
from tests.support import replies as say
from tests.support.scripted import ScriptedModel


class Request(Data):
    text: str
    file: str


class Suite(Data):
    package: str
    requests: list[Request]


def unpack(package: str, folder: Path) -> Path:
    download = [sys.executable, "-m", "pip", "download", "--quiet", "--disable-pip-version-check", "--no-deps"]
    subprocess.run([*download, "--only-binary=:all:", "--dest", str(folder), package], check=True)
    with zipfile.ZipFile(next(folder.glob("*.whl"))) as wheel:
        wheel.extractall(folder / "project")
    return folder / "project"


def first_prompt(root: Path, request: str) -> str:
    """The first one of `pilot change` that shows code. The cap then stops the job."""
    with closing(ScriptedModel()) as model:
        model.say(say.requests(f"feature!: {request}"), say.questions())
        choice = ["--model", "compatible:scripted", "--base-url", model.url]
        measured([PILOT, "change", request, "--yes", "--max-calls", "2", *choice], root, status=1)
        return str(model.prompts()[1])


def measure(suite: Suite, root: Path) -> None:
    if missing := [request.file for request in suite.requests if not (root / request.file).is_file()]:
        sys.exit(f"{suite.package} does not hold {', '.join(missing)}. Correct the requests file.")
    print(f"{suite.package}: {sum(path.is_file() for path in root.rglob('*'))} files\n")
    measured([PILOT, "init"], root)
    places = []
    for request in suite.requests:
        lines = first_prompt(root, request.text).split("\n")
        is_shown = any(line.removesuffix(" (excerpts)") == f"## {request.file}" for line in lines)
        places.append("with code" if is_shown else "outlined" if request.file in lines else "absent")
        print(f"{places[-1]:<10} {request.file}")
    print("\n" + ", ".join(f"{count} {place}" for place, count in Counter(places).items()), "of", len(places))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("requests", nargs="?", type=Path, default=Path(__file__).with_name("ranking_requests.toml"))
    suite = Suite.model_validate(tomllib.loads(parser.parse_args().requests.read_text(encoding="utf-8")))
    with private_folder() as folder:
        measure(suite, unpack(suite.package, folder))


if __name__ == "__main__":
    main()
