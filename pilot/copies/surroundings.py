"""A stamp for all that a command in a copy finds besides the snapshot: data, dependencies and the folders around."""

import os
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path

from pilot.base.data import digest, to_json
from pilot.copies.databases import version_of
from pilot.copies.kinds import PACKAGE_CACHES, is_cache, is_environment
from pilot.shell.python_environments import is_conda
from pilot.shell.runner import Shell

_MOST_ENTRIES = 5000


def stamp_of(shell: Shell, beside: Iterable[str]) -> str:
    """Empty where that would take too long. Packages count by their folders, so an edit inside one goes unseen."""
    project, environment = shell.project, shell.python_environment()
    tops = [*sorted({project / path for path in beside}), *shell.around[-1:], *filter(None, [environment])]
    places = list(islice((place for top in tops for place in _places(top, project)), _MOST_ENTRIES))
    with suppress(OSError):
        if len(places) < _MOST_ENTRIES:
            return digest(to_json([(str(place), version_of(place)) for place in places]))
    return ""


def _places(place: Path, project: Path) -> Iterator[Path]:
    if place == project or is_cache(place.name):
        return
    if is_environment(str(place)) or is_conda(place):
        yield from sorted(each for each in place.glob("lib/*/site-packages/*") if not is_cache(each.name))
    elif place.name == "node_modules":
        yield from sorted(each for each in place.glob("*") if each.name not in PACKAGE_CACHES)
    elif place.is_symlink() or not os.path.isdir(place):
        yield place
    else:
        with suppress(OSError):
            for name in sorted(os.listdir(place)):
                yield from _places(place / name, project)
