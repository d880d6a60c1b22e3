"""A pull request's title and description, written from the record."""

import re
from collections.abc import Iterable, Mapping, Sequence

from pilot.base.templates import render
from pilot.base.text import counted, one_line
from pilot.context.session import Session
from pilot.git.replaying import Pick
from pilot.store.tables import Step
from pilot.timeline.pull_request import evidence
from pilot.timeline.pull_request.markdown import as_prose, unwrapped, without_machine_paths

_LONGEST_ITEM = 500
_LONGEST_TITLE = 120
_TRAILERS = re.compile(r"(?:\A|\n\n)(?:\w+(?:-\w+)+: .+(?:\n|\Z))+\Z")


def describe(session: Session, picks: Sequence[Pick], steps: Mapping[str, Step]) -> tuple[str, str]:
    """The title, and the text in Markdown."""

    def safe(text: str) -> str:
        return without_machine_paths(session.redact(text), session.project.root)

    def item(text: str) -> str:
        return as_prose(one_line(safe(text), _LONGEST_ITEM))

    def items(texts: Iterable[str]) -> list[str]:
        return list(dict.fromkeys(map(item, texts)))

    tasks = [pick for pick in picks if pick.original.sha in steps and not pick.reverts]
    done = [
        evidence.Done.at(
            session.project.record, steps[pick.original.sha], pick.subject, is_explained=bool(_body(pick.message))
        )
        for pick in tasks
    ]
    unchecked = picks[picks.index(tasks[-1]) + 1 :] if tasks else picks
    app = done[0].state.spec if done and done[0].state.job.rules.founds else None
    text = render(
        "documents/pull_request",
        summary=item(app.summary) if app else "",
        commits=[(item(pick.subject), as_prose(unwrapped(safe(_body(pick.message))))) for pick in picks],
        requirements=items(evidence.requirements(done)),
        checks=items(evidence.checks(done)),
        gaps=items([*evidence.gaps(done), *(f"No check ran after the commit “{each.subject}”." for each in unchecked)]),
        decisions=items(evidence.decisions(done)),
    )
    title = (tasks or picks)[0].subject
    if len(picks) > 1:
        title = f"Build {app.name}" if app and app.name else f"{title}, and {counted(len(picks) - 1, 'more change')}"
    return one_line(safe(title), _LONGEST_TITLE), f"{text}\n"


def _body(message: str) -> str:
    return _TRAILERS.sub("", message.partition("\n")[2].strip())
