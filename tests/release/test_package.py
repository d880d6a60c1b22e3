"""The wheel is built from two lists in pyproject.toml, and an editable install works without either."""

import subprocess
import tomllib
from pathlib import Path

HOME = Path(__file__).parents[2]


def test_every_file_of_the_product_is_listed_for_the_wheel():
    setup = tomllib.loads((HOME / "pyproject.toml").read_text())["tool"]["setuptools"]
    shipped = set()
    for package in setup["packages"]:
        top = max((each for each in setup["package-dir"] if f"{package}.".startswith(f"{each}.")), key=len)
        folder = HOME.joinpath(setup["package-dir"][top], *package.removeprefix(top).split("."))
        for pattern in ("*.py", *setup["package-data"].get(package, ())):
            shipped |= {file.relative_to(HOME).as_posix() for file in folder.glob(pattern)}
    command = ["git", "ls-files", "--", *setup["package-dir"].values()]
    tracked = subprocess.check_output(command, cwd=HOME, text=True).splitlines()
    assert "pilot/ui/pages/build.html" in tracked
    assert sorted(set(tracked) - shipped) == []
