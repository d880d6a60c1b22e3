"""What `pilot pr` has made."""

from rich.console import Group, RenderableType
from rich.text import Text

from pilot.base.text import counted
from pilot.cli.console import columns, indented
from pilot.timeline.pull_request.branch import PullRequest

_FATES = {"created": "is new, with", "extended": "has grown to", "unchanged": "is up to date, with"}


def overview(made: PullRequest) -> RenderableType:
    place = f" for {made.base}" if made.base else f" on top of {made.start[:7]}" if made.start else ""
    size = counted(len(made.commits), "commit")
    rows = ((each.commit[:7], each.subject, "" if each.step else "not Pilot's") for each in made.commits)
    return Group(
        Text.assemble("The git branch ", (made.branch, "bold green"), f" {_FATES[made.status]} {size}{place}:"),
        indented(columns(rows, "yellow", "", "dim")),
        *[Text(f"Left out, as Pilot's own: {', '.join(made.left_out)}", "dim")] * bool(made.left_out),
        *(Text(warning, "yellow") for warning in made.warnings),
        Text(f"\nIts description is in {made.file}. Nothing was pushed. Next:"),
    )
