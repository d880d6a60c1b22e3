"""The Debugger's own tools, and the states in which each may be used."""

from pilot.base.data import Data
from pilot.base.errors import Refused
from pilot.base.templates import render
from pilot.base.text import clipped
from pilot.codemap.symbols import with_body
from pilot.files.edits.edits import Edit, Replace, Write
from pilot.schema.events import FixesListed
from pilot.schema.state import Fix
from pilot.tools import git, read, run
from pilot.tools.app import use_app
from pilot.tools.ask import WAYS_OUT
from pilot.tools.draft import Draft
from pilot.tools.tool import Tool, tool
from pilot.tools.verification import failures, verify

from ..evidence import failing_tests, suspects
from .case import DebugContext, Phase
from .web import look_up

_MOST_FIXES = 5


class Replacement(Data):
    path: str
    search: str
    replacement: str

    def edit(self) -> Edit:
        return (
            Replace(self.path, self.search, self.replacement, is_literal=True)
            if self.search
            else Write(self.path, self.replacement)
        )


class ProposedFix(Data):
    title: str
    plan: str


@tool
def read_failing_tests(case: DebugContext) -> str:
    """Read the source of the tests that fail."""
    return "\n\n".join(failing_tests(case.state, case.draft, most=5)) or "No failing test could be found by name."


@tool
def locate_fault(case: DebugContext) -> str:
    """Rank the functions that the failure points to."""
    found = suspects(case.state, case.context)
    lines = (f"{each.path}:{each.first_line}-{each.last_line} {each.name} ({each.why})" for each in found)
    return "\n".join(lines) or "The failure points to no function."


@tool
def rerun(case: DebugContext, logging: tuple[Replacement, ...]) -> str:
    """Run the checks again. `logging` edits apply to this run only, and are always removed."""
    draft = Draft(case.context)
    draft.edit([each.edit() for each in logging])
    results = verify(case.state, case.context, on=draft, again=True)
    return render("partials/results", results=[each.but(evidence=clipped(each.evidence, 4000)) for each in results])


@tool
def search_web(case: DebugContext, query: str) -> str:
    """Search the web with one line that names no private code."""
    return look_up(case, query)


@tool
def state_hypothesis(case: DebugContext, hypothesis: str) -> str:
    """Record, or sharpen, what you believe the cause to be."""
    if not hypothesis.strip() or hypothesis in case.debugging.discarded:
        raise Refused("State a hypothesis that has not been discarded.")
    case.update(hypothesis=hypothesis)
    return "Recorded."


@tool
def discard_hypothesis(case: DebugContext, why: str) -> str:
    """Give up the hypothesis, with its untried fixes."""
    was = case.debugging
    case.drop_untried(f"Its hypothesis was discarded: {why}")
    case.update(hypothesis="", picked=None, discarded=(*was.discarded, was.hypothesis), retreats=was.retreats + 1)
    case.done = True
    return "Discarded."


@tool
def list_fixes(case: DebugContext, fixes: tuple[ProposedFix, ...]) -> str:
    """Store up to five alternatives, likeliest first, each a whole cure by itself. Needs a hypothesis."""
    debugging, memory = case.debugging, case.context.memory
    known = memory.fixes(debugging.episode)
    titles = {fix.title: fix.outcome for fix in known}
    new = {each.title: each for each in fixes[:_MOST_FIXES] if titles.get(each.title, "untried") == "untried"}
    if not new:
        raise Refused("List at least one fix that has not been tried or dropped, under a title of its own.")
    memory.add_fixes(debugging.episode, [Fix(**dict(each), hypothesis=debugging.hypothesis) for each in new.values()])
    case.context.emit(FixesListed(hypothesis=debugging.hypothesis, fixes=tuple(new)))
    case.done = True
    return "Stored."


@tool
def write_fix(case: DebugContext, edits: tuple[Replacement, ...], summary: str) -> str:
    """Make the fix, in any number of files; Pilot then runs the checks. An empty `search` writes a whole file."""
    return _written(case, [each.edit() for each in edits], summary)


@tool
def rewrite_function(case: DebugContext, path: str, name: str, body: str, summary: str) -> str:
    """Make the fix by giving one function a new body (no header, any indentation); Pilot then runs the checks."""
    path, text = read.source_of(case.draft, path)
    return _written(case, [Write(path, with_body(path, text, name, body))], summary)


def _written(case: DebugContext, edits: list[Edit], summary: str) -> str:
    if not case.draft.edit(edits):
        raise Refused("That changes nothing.")
    case.summary = summary
    case.done = True
    return "Written."


@tool
def collect_more(case: DebugContext, why: str) -> str:
    """Put this fix aside and go back for more information."""
    case.update(picked=None, retreats=case.debugging.retreats + 1)
    case.done = True
    return "Back to collecting."


@tool
def declare_success(case: DebugContext, why: str) -> str:
    """Claim that nothing is left to fix, as after a flake. Pilot verifies it."""
    if failed := failures(verify(case.state, case.context, again=True)):
        raise Refused("It still fails: " + "; ".join(f"{each.title}: {each.summary}" for each in failed))
    state = case.state.with_remark(f"The Debugger found nothing to mend: {why}")
    case.state, case.done = state.working(report="", results=(), checked=""), True
    return "Verified."


READING: tuple[Tool, ...] = (
    read.read_file,
    read.read_function,
    read.outline,
    read.search,
    read.find_definition,
    read.find_calls,
    git.read_git,
    read_failing_tests,
    locate_fault,
)
_EXITS = (run.dispute_check, declare_success, *WAYS_OUT)
TOOLS: dict[Phase, tuple[Tool, ...]] = {
    "understand": (*READING, rerun, use_app, state_hypothesis, *_EXITS),
    "collect": (*READING, rerun, use_app, search_web, state_hypothesis, discard_hypothesis, list_fixes, *_EXITS),
    "fix": (read.read_file, write_fix, rewrite_function, collect_more, discard_hypothesis, *_EXITS),
}
