"""The Tester: uses the running app as a demanding user would. It sees neither the code nor the examples."""

from dataclasses import dataclass, field

from pilot.base.data import Data
from pilot.base.errors import Refused
from pilot.base.templates import render
from pilot.base.text import clipped, counted, one_line
from pilot.checks.results.failures import fails_at_last_step
from pilot.checks.script.steps import example_of
from pilot.checks.stack_detection import is_test_file
from pilot.context.context import Context
from pilot.engine.steps import Next
from pilot.files.hunks import hunks_of
from pilot.schema.checks import Check
from pilot.schema.events import Tested
from pilot.schema.state import State
from pilot.tools.app import see, steps_in, use_app
from pilot.tools.draft import Draft
from pilot.tools.loop import work
from pilot.tools.sweep import has_pages
from pilot.tools.tool import ToolContext, tool

from .feedback import feedback_first
from .own_files import write_own_files
from .prompt_parts import is_worth_reading, prompt
from .small.strategy import SMALL, unless_small

_LINES_WORTH_TESTING = 150
_MOST_FINDINGS = 10
_MOST_SUGGESTIONS = 5
_README_CHARACTERS = 6000
_NO_REPORT = "The Tester used up its replies, and made no report. `tester_replies` gives it more."


class Claim(Data):
    title: str
    wrong: str
    script: str


@dataclass
class TesterContext(ToolContext):
    is_outsider: bool = True
    findings: list[Check] = field(default_factory=list)
    suggestions: tuple[str, ...] = ()
    summary: str = ""
    has_reported: bool = False


@tool
def report(tester: TesterContext, summary: str, findings: tuple[Claim, ...], suggestions: tuple[str, ...] = ()) -> str:
    """End your work. Pilot runs each finding, and keeps it only if it fails at its last step."""
    tester.summary, tester.has_reported = summary, True
    tester.suggestions = tuple(one_line(each, 300) for each in suggestions[:_MOST_SUGGESTIONS]) or tester.suggestions
    refusals = []
    for claim in findings[:_MOST_FINDINGS]:
        try:
            check = _as_check(claim, tester)
            if all(each.how != check.how for each in tester.findings):
                _require_failure(check, tester)
                tester.findings.append(check)
        except Refused as refusal:
            refusals.append(f"“{claim.title}” is not kept. {refusal}")
    if refusals:
        raise Refused("\n".join([*refusals, "Any others are kept. Report again, with only those that you can mend."]))
    tester.done = True
    return "Done."


def _as_check(claim: Claim, tester: TesterContext) -> Check:
    state = tester.state
    return Check(
        id=state.but(checks=(*state.checks, *tester.findings)).next_check_id,
        title=one_line(claim.title.rstrip("."), 120),
        how=example_of([placed.step for placed in steps_in(claim.script, tester)]),
        owner="model",
        finding=one_line(claim.wrong or claim.title, 500),
    )


def _require_failure(check: Check, tester: TesterContext) -> None:
    """Twice, since a failure that comes and goes would send the Developer after nothing."""
    for _ in range(2):
        result = tester.context.checks.run(tester.state, [check], on=tester.draft, again=True)[-1]
        if result.status == "passed":
            raise Refused("It passes.")
        if result.remedy or not fails_at_last_step(result):
            raise Refused(f"Only its last step may fail. {result.summary} {result.remedy}".strip())


def test_app(state: State, context: Context) -> Next:
    if taken_up := feedback_first(state, context):
        return taken_up
    state, findings = tested(state, context)
    title = "no report" if findings is None else counted(len(findings), "finding")
    if not findings:
        return Next("review_task", state, title)
    state = state.but(checks=(*state.checks, *(each.but(task=state.work.task) for each in findings)))
    feedback = render("developer/findings", findings=findings)
    return Next("develop", write_own_files(state, context).working(feedback=(feedback,)), title)


def tested(state: State, context: Context) -> tuple[State, list[Check] | None]:
    """With the findings, which are examples that Pilot has seen fail. None if the test came to no report."""
    draft = Draft(context)
    tester, replies = TesterContext(context, state, draft), context.settings.tester_replies
    is_visual = has_pages(state, draft.hashes())
    opening = "open /" if is_visual else "GET /" if state.stack.serves else "$ --help"
    first_look = see(tester, opening, is_pictured=False)
    if obstacle := "".join(first_look.gaps[:1]) or first_look.failed_start:
        tester.summary = f"The app was not tested. {obstacle}"
    else:
        context.note(f"The Tester has a budget of {replies} replies.")
        asking = prompt(
            "tester/test",
            state,
            readme=clipped(draft.text("README.md") or "", _README_CHARACTERS),
            is_visual=is_visual,
            opening=opening,
            first_look=first_look.transcript,
            replies=replies,
        )
        work(context.converse(asking), (use_app, report), tester, turns=replies, must_call=report.name)
    summary = tester.summary or ("It tried the app." if tester.has_reported else _NO_REPORT)
    context.emit(Tested(summary=summary, findings=tuple(tester.findings), suggestions=tester.suggestions))
    state = state.but(tested_tree=draft.tree, suggestions=(*state.suggestions, *tester.suggestions))
    return state.working(tested=summary), tester.findings if tester.has_reported else None


def warrants_testing(state: State, context: Context) -> bool:
    """A new app does, and a request that has changed much. It is tested once, with its last task."""
    rules = state.job.rules
    is_possible = context.settings.tester and rules.takes_requests and bool(state.stack.run)
    if not is_possible or state.work.tested or not state.is_last_task:
        return False
    is_new_app = rules.founds and not state.tested_tree
    return (is_new_app or _lines_since_test(state, context) >= _LINES_WORTH_TESTING) and _is_able(context)


def _lines_since_test(state: State, context: Context) -> int:
    changes = context.files.between(state.tested_tree or state.job.tree, context.files.tree)
    code = [each for each in changes if not is_test_file(each.path) and not each.path.endswith(".md")]
    return sum(hunk.added for each in code if is_worth_reading(each) for hunk in hunks_of(each))


@unless_small(SMALL.can_test)
def _is_able(_: Context) -> bool:
    return True
