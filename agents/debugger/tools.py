"""The Debugger's own tools, and the states in which each may be used."""

from pilot.base.data import Data
from pilot.base.errors import Refused
from pilot.base.templates import render
from pilot.base.text import clipped
from pilot.codemap.symbols import with_body
from pilot.context.memory import Fix
from pilot.files.edits.edits import Edit, Replace, Write
from pilot.schema.events import FixesListed
from pilot.tools import read, run
from pilot.tools.draft import Draft
from pilot.tools.tool import Tool, ToolContext
from pilot.tools.verification import failures, verify

from .case import Phase, case_of
from .evidence import failing_tests, suspects
from .web import search_web

_MOST_FIXES = 5


class Replacement(Data):
    path: str
    search: str
    replacement: str

    def edit(self) -> Edit:
        return Replace(self.path, self.search, self.replacement) if self.search else Write(self.path, self.replacement)


class ProposedFix(Data):
    title: str
    plan: str


class ReadFailingTests(Tool):
    """Read the source of the tests that fail."""

    def use(self, bench: ToolContext) -> str:
        return "\n\n".join(failing_tests(bench.state, bench.draft, most=5)) or "No failing test could be found by name."


class LocateFault(Tool):
    """Rank the functions that the failure points to."""

    def use(self, bench: ToolContext) -> str:
        found = suspects(bench.state, bench.context)
        lines = (f"{each.path}:{each.first_line}-{each.last_line} {each.name} ({each.why})" for each in found)
        return "\n".join(lines) or "The failure points to no function."


class Rerun(Tool):
    """Run the checks again. `logging` edits apply to this run only, and are always removed."""

    logging: tuple[Replacement, ...]

    def use(self, bench: ToolContext) -> str:
        draft = Draft(bench.context)
        draft.edit([each.edit() for each in self.logging])
        try:
            draft.lay()
            results = verify(bench.state, bench.context, again=True)
        except Refused:
            draft.lift()
            raise
        draft.lift()
        return render("partials/results", results=[each.but(evidence=clipped(each.evidence, 4000)) for each in results])


class SearchWeb(Tool):
    """Search the web with one line that names no private code."""

    query: str

    def use(self, bench: ToolContext) -> str:
        return search_web(case_of(bench), self.query)


class StateHypothesis(Tool):
    """Record, or sharpen, what you believe the cause to be."""

    hypothesis: str

    def use(self, bench: ToolContext) -> str:
        case = case_of(bench)
        if not self.hypothesis.strip() or self.hypothesis in case.debugging.discarded:
            raise Refused("State a hypothesis that has not been discarded.")
        case.update(hypothesis=self.hypothesis)
        return "Recorded."


class DiscardHypothesis(Tool):
    """Give up the hypothesis, with its untried fixes."""

    why: str

    def use(self, bench: ToolContext) -> str:
        case = case_of(bench)
        was = case.debugging
        case.drop_untried(f"Its hypothesis was discarded: {self.why}")
        case.update(hypothesis="", picked=None, discarded=(*was.discarded, was.hypothesis), retreats=was.retreats + 1)
        case.done = True
        return "Discarded."


class ListFixes(Tool):
    """Store up to five alternatives, likeliest first, each a whole cure by itself. Needs a hypothesis."""

    fixes: tuple[ProposedFix, ...]

    def use(self, bench: ToolContext) -> str:
        case = case_of(bench)
        debugging, memory = case.debugging, case.context.memory
        known = memory.fixes(debugging.episode)
        titles = {fix.title: fix.outcome for fix in known}
        new = {each.title: each for each in self.fixes[:_MOST_FIXES] if titles.get(each.title, "untried") == "untried"}
        if not new:
            raise Refused("List at least one fix that has not been tried or dropped, under a title of its own.")
        memory.add_fixes(
            debugging.episode, [Fix(**dict(each), hypothesis=debugging.hypothesis) for each in new.values()]
        )
        case.context.emit(FixesListed(hypothesis=debugging.hypothesis, fixes=tuple(new)))
        case.done = True
        return "Stored."


class WriteFix(Tool):
    """Make the fix, in any number of files; Pilot then runs the checks. An empty `search` writes a whole file."""

    edits: tuple[Replacement, ...]
    summary: str

    def use(self, bench: ToolContext) -> str:
        return _written(bench, [each.edit() for each in self.edits], self.summary)


class RewriteFunction(Tool):
    """Make the fix by giving one function a new body (no header, any indentation); Pilot then runs the checks."""

    path: str
    name: str
    body: str
    summary: str

    def use(self, bench: ToolContext) -> str:
        path, text = read.source_of(bench.draft, self.path)
        return _written(bench, [Write(path, with_body(path, text, self.name, self.body))], self.summary)


def _written(bench: ToolContext, edits: list[Edit], summary: str) -> str:
    if not bench.draft.edit(edits):
        raise Refused("That changes nothing.")
    case_of(bench).summary = summary
    bench.done = True
    return "Written."


class CollectMore(Tool):
    """Put this fix aside and go back for more information."""

    why: str

    def use(self, bench: ToolContext) -> str:
        case = case_of(bench)
        case.update(picked=None, retreats=case.debugging.retreats + 1)
        case.done = True
        return "Back to collecting."


class DeclareSuccess(Tool):
    """Claim that nothing is left to fix. Pilot verifies it."""

    why: str

    def use(self, bench: ToolContext) -> str:
        if failed := failures(verify(bench.state, bench.context, again=True)):
            raise Refused("It still fails: " + "; ".join(f"{each.title}: {each.summary}" for each in failed))
        state = bench.state.with_remark(f"The Debugger found nothing to mend: {self.why}")
        bench.state, bench.done = state.working(report="", results=(), checked=""), True
        return "Verified."


READING: tuple[type[Tool], ...] = (
    read.ReadFile,
    read.ReadFunction,
    read.Outline,
    read.Search,
    read.FindDefinition,
    read.FindCalls,
    ReadFailingTests,
    LocateFault,
)
TOOLS: dict[Phase, tuple[type[Tool], ...]] = {
    "understand": (*READING, Rerun, run.DisputeCheck, DeclareSuccess, StateHypothesis),
    "collect": (*READING, Rerun, run.DisputeCheck, SearchWeb, StateHypothesis, DiscardHypothesis, ListFixes),
    "fix": (read.ReadFile, WriteFix, RewriteFunction, CollectMore, DiscardHypothesis),
}
