"""Explains a line of a file on disk, which may have changed since the last step."""

from pilot.base.errors import UsageError
from pilot.base.text import well_formed
from pilot.files.disk import read_file
from pilot.files.hunks import line_origins
from pilot.files.secrets.redactor import is_secret_file
from pilot.project.project import Project
from pilot.timeline.views.why import Explanation, explain, line_of


def explain_on_disk(project: Project, path: str, line: int) -> Explanation:
    record, head = project.record, project.record.history.head
    recorded = record.content.file(record.content.tree(head.tree).get(path))
    if recorded is None and (is_secret_file(path) or project.worktree.scanner.ignore().covers(path)):
        raise UsageError(f"{path} is ignored or secret, so Pilot keeps no history of it.")
    file = read_file(project.root / path)
    if file is None:
        raise UsageError(f"There is no file {path} in the project. For one that has gone, add --at STEP.")
    file = record.content.shown(file)
    text = line_of(file, path, line)
    if (index := line_origins(recorded, file)[line - 1]) is not None:
        return explain(record, head, path, index + 1).but(line=line)
    name = well_formed(path)
    return Explanation(
        path=name,
        line=line,
        text=text,
        step=head.id,
        step_name=head.name,
        origin="unrecorded",
        written_as=f"{name}:{line}",
    )
