"""Keeps ignored files ignored across a move to a time when no rule covered them.

They would otherwise enter snapshots and prompts, and a further move could delete them.
"""

import os
import re
from collections.abc import Iterator

from pilot.base.paths import KEPT_IGNORED_FILE
from pilot.files.ignore import Ignore
from pilot.project.project import Project


def keep_ignored(project: Project, origin: str, target: str) -> None:
    worktree, file = project.worktree, project.root / KEPT_IGNORED_FILE
    here, there = worktree.ignore(origin), Ignore(worktree.reader(target), worktree.git_rules)
    wanted = project.record.content.tree(target)

    def exposed() -> Iterator[str]:
        for path in worktree.last_scan.left_out:
            # Rules are asked about files, so a folder is asked about by one inside it.
            probe = f"{path}x" if path.endswith("/") else path
            if not here.covers(probe) or there.covers(probe):
                continue
            if path.endswith("/") and any(each.startswith(path) for each in wanted):
                inside = (each for each in (project.root / path).rglob("*") if not each.is_dir())
                yield from (each.relative_to(project.root).as_posix() for each in inside)
            else:
                yield path

    rules = "".join(f"/{_literal(path)}\n" for path in sorted(exposed()) if path not in wanted)
    file.unlink(missing_ok=True)
    if rules:
        file.write_bytes(os.fsencode(rules))
    worktree.reload_rules()


def _literal(path: str) -> str:
    return re.sub(r"[^ -~\w]", "?", re.sub(r"[\\*?\[\] !#]", r"\\\g<0>", path))
