"""Commits as git's log lists them, and the trailer by which Pilot knows its own."""

import re
from typing import NamedTuple

from pilot.git.program import GitProgram

OWN = "--grep=^Pilot-Step: "
"""Has `commits` list only those with the trailer."""
_STEP = re.compile(r"^Pilot-Step: (\d{1,18})$", re.MULTILINE)
_ENDS_IN_TRAILERS = re.compile(r"\n(?:\n[\w-]+: .+)+\Z")
_FIELDS = ("%H", "%T", "%P", "%an", "%ae", "%aI", "%B")


class Commit(NamedTuple):
    sha: str
    tree: str
    parents: tuple[str, ...]
    author: str
    email: str
    date: str
    message: str

    @property
    def subject(self) -> str:
        return self.message.partition("\n")[0]

    @property
    def step(self) -> int | None:
        return step_in(self.message)


def commits(git: GitProgram, span: str, *options: str, path: str | None = None) -> list[Commit]:
    """Newest first."""
    form = ("-z", "--no-follow", "--basic-regexp", "--encoding=UTF-8", f"--format={'%n'.join(_FIELDS)}")
    output = git.run("log", *form, *options, "--end-of-options", span, "--", *filter(None, [path]))
    rows = (record.split("\n", len(_FIELDS) - 1) for record in output.decode(errors="replace").split("\0")[:-1])
    return [Commit(sha, tree, tuple(parents.split()), *rest) for sha, tree, parents, *rest in rows]


def with_trailer(message: str, step: int) -> str:
    """Git reads trailers only in the last paragraph, so it joins any that are there."""
    text = message.replace("\0", "").strip() or f"Complete step {step}"
    gap = "\n" if _ENDS_IN_TRAILERS.search(text) else "\n\n"
    return f"{text}{gap}Pilot-Step: {step}\n"


def without_trailer(message: str) -> str:
    if step_in(message) is None:
        return message
    return "\n".join(line for line in message.split("\n") if not _STEP.fullmatch(line)).rstrip() + "\n"


def step_in(message: str) -> int | None:
    """The last one counts: an earlier one is part of what a model wrote."""
    steps = _STEP.findall(message)
    return int(steps[-1]) if steps else None
