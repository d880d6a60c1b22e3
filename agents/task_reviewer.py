"""The Task Reviewer: judges the whole change against the task."""

from collections.abc import Sequence
from dataclasses import replace

from pilot.base.errors import Refused
from pilot.base.paths import SPEC
from pilot.base.text import counted, one_line
from pilot.checks.complexity import worsened
from pilot.context.context import Context
from pilot.engine.steps import Next
from pilot.files.file import Change
from pilot.files.hunks import hunks_of
from pilot.llm.messages import Image
from pilot.schema.state import Objection, State
from pilot.tools.decisions import decide_together
from pilot.tools.draft import Draft
from pilot.tools.sweep import telling_pages
from pilot.tools.tool import ToolContext

from .commit_message import with_message
from .feedback import feedback_first
from .human.consent import still_weakened
from .own_files import KEPT_BY_PILOT
from .prompt_parts import LOOKING, evidence, hunk_portions, is_worth_reading, project_for, shown_hunks, team_prompt
from .rework import as_rework
from .small.strategy import SMALL, unless_small
from .verdicts import Assessment
from .words import is_quoted, spelled_out

_MOST_SCREENSHOTS = 2
_MOST_MEASURES = 6


def review_task(state: State, context: Context) -> Next:
    if taken_up := feedback_first(state, context):
        return taken_up
    state = still_weakened(state, context)
    written = {each.path for each in state.work.verdicts if each.by != "Pilot"}
    changes = context.files.unapproved(state.work)
    changes = [each for each in changes if each.path in written or each.path not in KEPT_BY_PILOT]
    # Of a README that Pilot drafted for this task, only the Developer's part is for review.
    drafted = context.files.reader(state.work.began) if state.work.began else lambda _: None
    changes = [
        replace(each, before=drafted(each.path)) if each.path == "README.md" and not each.before else each
        for each in changes
    ]
    changes = [each for each in changes if each.path != SPEC and each.before != each.after and is_worth_reading(each)]
    found = _assessed(state, context, changes)
    objections = found.objections
    work, title = state.work, counted(len(objections), "objection")
    if objections and work.task_rounds < context.settings.review_rounds:
        context.say("\n".join(f"- {text}" for text in objections))
        return Next("develop", state.working(feedback=objections, task_rounds=work.task_rounds + 1), title)
    if work.weakened and found.grounds and not objections:
        state = state.with_remark(
            f"Tests that Pilot wrote earlier were updated, because: “{one_line(found.grounds, 300)}”"
        )
    if state.job.commits:
        earlier = work.message.text if state.task.carried else ""
        state = with_message(state, context, found.commit_message or earlier, changes)
    standing = [each for each in work.objections if each.by != context.agent]
    state = state.working(
        reviewed=True,
        assessment=found.assessment,
        is_undone=bool(objections) and not found.does_task,
        objections=(*standing, *(Objection(by=context.agent, text=text) for text in objections)),
    )
    return Next("approve_task", state, title)


@unless_small(SMALL.assessment)
def _assessed(state: State, context: Context, changes: Sequence[Change]) -> Assessment:
    # It is shown the files that the Developer and the Hunk Reviewer were shown, and reads those of today.
    before = Draft(context, [change.reversed() for change in changes])
    agent, project = ToolContext(context, state, Draft(context)), project_for(state, context, before)
    portions = hunk_portions(context, [hunk for change in changes for hunk in hunks_of(change)]) or [[]]
    rework = as_rework(state, context, context.files.tree) if len(portions) == 1 else None
    screenshots, worse = _screenshots(state, context), worsened(changes)[:_MOST_MEASURES]
    convention = context.git.convention() if state.job.commits and context.git.exists else None
    conversations = [
        context.converse(
            team_prompt(
                "task_reviewer/task",
                state,
                **(rework or {"project": project, "hunks": shown_hunks(portion)}),
                paths=[change.path for change in changes][:200],
                worsened=worse,
                part=(number, len(portions)),
                convention=convention if number == 1 else None,
                results=evidence(state.work.results),
                screenshots=screenshots if number == 1 else {},
                images=tuple(screenshots.values()) if number == 1 else (),
            )
        )
        for number, portion in enumerate(portions, 1)
    ]

    def vet(assessment: Assessment) -> None:
        grounds = spelled_out(assessment.grounds, state)
        is_grounded = is_quoted(grounds, state) or grounds not in ("", assessment.grounds)
        if state.work.weakened and not assessment.objections and not is_grounded:
            raise Refused("Earlier tests were changed. Give the sentences that call for it in `grounds`, or object.")

    found = decide_together(conversations, agent, Assessment, [vet] * len(conversations), LOOKING)
    return Assessment(
        assessment=" ".join(each.assessment for each in found),
        objections=tuple(text for each in found for text in each.objections),
        does_task=all(each.does_task or not each.objections for each in found),
        grounds=spelled_out(found[0].grounds, state),
        commit_message=found[0].commit_message,
    )


def _screenshots(state: State, context: Context) -> dict[str, Image]:
    """From the sweep, and without one from the ends of examples."""
    pages = telling_pages(state, context, _MOST_SCREENSHOTS)
    # The user's own pictures come first in the prompt.
    numbered = enumerate(pages, 1 + sum(each.kind == "image" for each in context.attachments.all))
    named = {f"{page.path} ({page.width}, picture {number})": page.image for number, page in numbered}
    if not named:
        own = {check.id for check in state.checks if check.task == state.work.task}
        ends = sorted((each for each in state.work.results if each.screenshots), key=lambda each: each.check not in own)
        named = {f"the end of “{each.title}”": each.screenshots[-1] for each in ends[:_MOST_SCREENSHOTS]}
    return dict(zip(named, context.images(list(named.values())), strict=False))
