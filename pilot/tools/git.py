"""The tool that reads git's history."""

from typing import Literal

from pilot.files.paths import clean_path
from pilot.tools.tool import ToolContext, tool


@tool
def read_git(agent: ToolContext, show: Literal["log", "diff"], revision: str = "", path: str = "") -> str:
    """Read git's log, or the diff of a commit, of A..B, or else of what is uncommitted (without your draft)."""
    history, place = agent.context.git.history, path.strip().rstrip("/")
    look = history.log if show == "log" else history.diff
    return look(revision.strip(), "" if place in ("", ".") else clean_path(place))
