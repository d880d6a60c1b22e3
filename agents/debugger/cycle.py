"""One cycle: a fresh prompt that holds all that is known, one reply, and its tool calls."""

from collections.abc import Sequence

from pilot.base.data import to_json
from pilot.base.errors import Refused
from pilot.base.text import clipped, one_line
from pilot.context.conversation import Fitted
from pilot.context.memory import Fix
from pilot.files.paths import clean_path
from pilot.llm.messages import ToolCall
from pilot.schema.events import ToolUsed
from pilot.schema.state import Fact
from pilot.tools import run
from pilot.tools.briefing import briefing
from pilot.tools.read import lines_of
from pilot.tools.tool import Tool, parse_call, schema_for

from ..prompt_parts import evidence, prompt
from ..routine.own_files import KEPT_BY_PILOT
from . import tools
from .case import MOST_RETREATS, DebugContext, most_attempts, most_cycles
from .evidence import failing_tests, failure_text, log_sources

_EVERY_TOOL = tuple(dict.fromkeys(tool for of_phase in tools.TOOLS.values() for tool in of_phase))
_RECENT_CALLS = 5
_IDLE_CYCLES = 3
_SUSPECTS_SHOWN = 5
_CODE_CHARACTERS = 11_000


def investigate(case: DebugContext) -> str:
    """Cycles until a tool ends the turn. Returns why it had to stop instead, if it did."""
    idle = 0
    while not case.done and not case.state.work.disputes:
        if case.debugging.cycles >= most_cycles(case.context):
            return "The Debugger has used up its calls."
        if case.debugging.retreats > MOST_RETREATS:
            return "The Debugger keeps going back and forth without trying a fix."
        if idle >= _IDLE_CYCLES:
            return "The Debugger keeps making calls that lead nowhere."
        idle = 0 if _cycle(case) else idle + 1
    return ""


def _cycle(case: DebugContext) -> bool:
    """Whether any call did some good."""
    context, debugging = case.context, case.debugging
    hashes = case.draft.hashes()
    case.update(facts=[fact for fact in debugging.facts if fact.blob == hashes.get(fact.path, context.files.tree)])
    fixes = context.memory.fixes(debugging.episode)
    asking = prompt(
        "debugger/cycle",
        case.state,
        phase=case.phase,
        results=evidence(case.state.work.results),
        tests=failing_tests(case.state, case.draft, most=2),
        log_sources=log_sources(case.state, context, case.draft),
        code=_code(case),
        facts=Fitted(lambda budget: _newest(case.debugging.facts, budget // 2)),
        fixes=Fitted(lambda budget: _with_short_diffs(fixes, budget // 6)),
        picked=next((fix for fix in fixes if fix.id == debugging.picked), None),
        attempts_left=most_attempts(context) - debugging.tried,
        calls_left=most_cycles(context) - debugging.cycles,
    )
    message = context.converse(asking).turn([schema_for(tool) for tool in _on_offer(case)])
    case.update(cycles=debugging.cycles + 1)
    if not message.tool_calls:
        _remember(case, "You called no tool. Only tool calls have any effect.")
    useful = False
    for call in message.tool_calls:
        useful |= not case.done and _carry_out(case, call)
    return useful


def _on_offer(case: DebugContext) -> list[type[Tool]]:
    has_examples = any(check.how.kind not in ("shell", "tests") for check in case.state.live_checks)
    withheld: dict[type[Tool], bool] = {
        tools.SearchWeb: case.context.settings.search == "off",
        run.DisputeCheck: not has_examples,
    }
    # A plain bug needs no collecting, so its fixes may be listed in the reply that states the hypothesis.
    following: list[type[Tool]] = [tools.ListFixes] if case.phase == "understand" else []
    return [tool for tool in (*tools.TOOLS[case.phase], *following) if not withheld.get(tool)]


def _carry_out(case: DebugContext, call: ToolCall) -> bool:
    subject, error = "", ""
    try:
        tool = parse_call(call, _EVERY_TOOL)
        subject = tool.subject
        _use(case, tool)
    except Refused as refusal:
        error = str(refusal)
    case.context.emit(ToolUsed(name=call.name, subject=one_line(subject, 200), error=one_line(error, 200)))
    failed = f"{call.name} {one_line(call.arguments, 600)} → {clipped(error, 1500)}"
    _remember(case, failed if error else f"{call.name} {one_line(subject, 40)}".strip())
    return not error


def _use(case: DebugContext, tool: Tool) -> None:
    kind, name = type(tool), tool.tool_name()
    if kind not in tools.TOOLS[case.phase]:
        hint = "State a hypothesis first." if case.phase == "understand" else ""
        offered = ", ".join(each.tool_name() for each in _on_offer(case))
        raise Refused(f"{name} cannot be used in the state “{case.phase}”. {hint} You have: {offered}.")
    if kind not in (*tools.READING, tools.Rerun, tools.SearchWeb):
        tool.use(case)
        return
    label = one_line(f"{name} {to_json(tool.model_dump(exclude_defaults=True))}", 400)
    if known := next((fact for fact in case.debugging.facts if fact.call == label), None):
        case.pin(known)
        raise Refused("You have made this call before, and nothing has changed. Its result is among the facts.")
    text = tool.use(case)
    path = clean_path(tool.path) if hasattr(tool, "path") else ""
    case.pin(Fact(call=label, text=text, path=path, blob=case.draft.hashes().get(path, case.context.files.tree)))


def _remember(case: DebugContext, line: str) -> None:
    case.update(recent=(*case.debugging.recent, line)[-_RECENT_CALLS:])


def _code(case: DebugContext) -> Fitted[dict[str, object]]:
    """The top suspects' source, as whole files where those are small. Without suspects, the files that rank highest."""
    draft, suspects = case.draft, case.debugging.suspects[:_SUSPECTS_SHOWN]
    own = [change.path for change in case.context.files.pending() if change.path not in KEPT_BY_PILOT]
    project = briefing(case.context, draft, failure_text(case.state), [each.path for each in suspects] or own)

    def within(budget: int) -> dict[str, object]:
        room = min(budget // 3, _CODE_CHARACTERS)
        shown = project.within(room if suspects else room * 3 // 2)
        whole = {file.path for file in shown.files if file.is_whole}
        seen = "\n".join(file.text for file in shown.files)
        functions = [
            lines_of(each.path, text, each.first_line, each.last_line)
            for each in suspects[:2]
            if each.path not in whole and len((text := draft.text(each.path) or "").splitlines()) >= each.last_line
        ]
        missing = [clipped(text, room // 3) for text in functions if text.partition("\n")[2] not in seen]
        return {"project": shown, "suspects": suspects, "functions": missing}

    return Fitted(within)


def _newest(facts: Sequence[Fact], room: int) -> list[Fact]:
    shown: list[Fact] = []
    for fact in reversed(facts):
        shown.insert(
            0, fact.but(text=clipped(fact.text, room) if room > 200 else "(no room; repeat the call to see it)")
        )
        room -= len(shown[0].text)
    return shown


def _with_short_diffs(fixes: Sequence[Fix], room: int) -> list[Fix]:
    share = min(room // max(sum(bool(fix.diff) for fix in fixes), 1), 1200)
    return [fix.but(diff=clipped(fix.diff, share) if fix.kind == "fix" else "") for fix in fixes]
