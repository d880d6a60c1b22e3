"""Finds skills in the Agent Skills format: folders with a SKILL.md that begins with YAML front matter."""

import json
import os
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from pilot.base.data import Data
from pilot.base.errors import Refused
from pilot.base.text import one_line, well_formed
from pilot.files.area import Area
from pilot.files.rules import SKILL_FOLDERS, prose

SCHEME = "skill:"
"""Agents name a skill's files as skill:NAME/PATH, wherever the skill lies."""
MAIN_FILE = "SKILL.md"

_MOST_NAME_CHARACTERS, _MOST_DESCRIPTION_CHARACTERS = 64, 1024
_USERS_SKILL = re.compile(r"~/\.(?:agents|claude)/skills/(?!\.\./)[^/]+/SKILL\.md", re.IGNORECASE)
_FRONT_MATTER = re.compile(r"\s*---[^\S\n]*\n(.*?)^[^\S\n]*---[^\S\n]*$", re.DOTALL | re.MULTILINE)
_PLAIN_FIELD = re.compile(r"^([\w-]+):[^\S\n]*([^\s|>].*(?:\n[^\S\n]+\S.*)*)", re.MULTILINE)


class Skill(Data):
    name: str
    description: str
    file: str
    """Its SKILL.md, from the top of the repository; or from the user's home, if it begins with `~/`."""
    is_offered: bool = True

    @property
    def is_users(self) -> bool:
        return self.file.startswith("~/")


def users_home() -> Path:
    return Path.home()


def find_skills(repository: Area, folders: list[str]) -> tuple[list[Skill], list[str]]:
    """The skills of these folders and then the user's, and what is wrong with the rest. The first of a name wins."""
    skills: dict[str, Skill] = {}
    faults = []
    bases = [*((repository.top / folder, folder) for folder in folders), (users_home(), "~/")]
    for file in (f"{prefix}{path}" for base, prefix in bases for path in _main_files(base)):
        try:
            area, path = place_of(file, repository)
            if not area.hides(path):
                skill = _parsed(prose(area.read(path)[1], name="")[0], file)
                skills.setdefault(skill.name, skill)
        except Refused as refusal:
            faults.append(well_formed(f"The skill {file} is left out. It {str(refusal).strip('. ')}."))
    return sorted(skills.values(), key=lambda skill: skill.name), faults


def place_of(file: str, repository: Area) -> tuple[Area, str]:
    """Where a skill's main file is read. The user's own may be linked in from anywhere, and a project's may not."""
    if not file.startswith("~/"):
        return repository, file
    # The path may come from someone else's record.
    if not _USERS_SKILL.fullmatch(file):
        raise Refused(f"{file} is no skill.")
    real = Path(os.path.realpath(users_home() / file[2:]))
    return Area(real.parent), real.name


def _main_files(base: Path) -> Iterator[str]:
    for folder in SKILL_FOLDERS:
        for name in _names_in(base / folder):
            place = base / folder / name
            main = next((each for each in _names_in(place) if each.lower() == MAIN_FILE.lower()), None)
            is_dead_link = os.path.islink(place) and not os.path.exists(place)  # noqa: PTH110, PTH114 (never raise)
            if main or is_dead_link:
                yield f"{folder}/{name}/{main or MAIN_FILE}"


def _names_in(folder: Path) -> list[str]:
    with suppress(OSError):
        return sorted(each.name for each in folder.iterdir() if each.name.isprintable())
    return []


def _parsed(text: str, file: str) -> Skill:
    """Only these fields are read. `allowed-tools`, `hooks` and the like would let a project approve commands."""
    if not (front := _FRONT_MATTER.match(text)):
        raise Refused("does not begin with front matter between two lines of ---")
    fields = _fields(front[1])
    if not (description := fields.get("description", "").strip()):
        raise Refused("has no description")
    name = re.sub(r"[^\w.-]+", "-", fields.get("name", "").strip() or file.split("/")[-2])
    return Skill(
        name=name[:_MOST_NAME_CHARACTERS],
        description=well_formed(one_line(description, _MOST_DESCRIPTION_CHARACTERS)),
        file=file,
        is_offered=fields.get("disable-model-invocation", "").lower() != "true",
    )


def _fields(front: str) -> dict[str, str]:
    """Other agents accept a value with a bare colon in it, so many skills have one."""
    import yaml

    quoted = _PLAIN_FIELD.sub(lambda field: f"{field[1]}: {json.dumps(field[2], ensure_ascii=False)}", front)
    for text in (front, quoted):
        with suppress(yaml.YAMLError, RecursionError, ValueError):
            if isinstance(fields := yaml.load(text, yaml.BaseLoader), dict):
                return {name.lower(): value for name, value in fields.items() if isinstance(value, str)}
    raise Refused("has front matter that is not YAML with a name and a description")
