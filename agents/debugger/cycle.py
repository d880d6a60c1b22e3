"""One cycle: a fresh prompt that holds all that is known, one reply, and its tool calls."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from pilot.base.data import to_json
from pilot.base.errors import Refused
from pilot.base.text import clipped, one_line
from pilot.context.conversation import Fitted
from pilot.schema.state import Fact, Fix
from pilot.tools import run
from pilot.tools.app import use_app
from pilot.tools.ask import WAYS_OUT
from pilot.tools.briefing import briefing
from pilot.tools.loop import carry_out
from pilot.tools.read import lines_of
from pilot.tools.remember import requests_heard
from pilot.tools.tool import Tool

from ..errors import OutOfIdeas
from ..evidence import failing_tests, failure_text, log_sources
from ..own_files import KEPT_BY_PILOT
from ..prompt_parts import evidence, prompt
from . import tools
from .case import MOST_RETREATS, DebugContext, most_attempts, most_cycles
from .servers import server_tools

_EVERY_TOOL = tuple(dict.fromkeys(tool for of_phase in tools.TOOLS.values() for tool in of_phase))
_RECENT_CALLS = 5
_IDLE_CYCLES = 3
_MOST_PICTURES = 2
_SUSPECTS_SHOWN = 5
_CODE_CHARACTERS = 11_000


def investigate(case: DebugContext) -> None:
    """Cycles until a tool ends the turn."""
    idle = 0
    while not case.done and not case.state.work.disputes:
        if case.debugging.cycles >= most_cycles(case.context):
            raise OutOfIdeas("The Debugger has used up its calls.")
        if case.debugging.retreats > MOST_RETREATS:
            raise OutOfIdeas("The Debugger keeps going back and forth without trying a fix.")
        if idle >= _IDLE_CYCLES:
            raise OutOfIdeas("The Debugger keeps making calls that lead nowhere.")
        idle = 0 if _cycle(case) else idle + 1


def _cycle(case: DebugContext) -> bool:
    """Whether any call did some good."""
    context, debugging = case.context, case.debugging
    case.state = case.state.having_heard(requests_heard(case.state, context))
    hashes = case.draft.hashes()
    case.update(facts=[fact for fact in debugging.facts if fact.blob == hashes.get(fact.path, context.files.tree)])
    fixes = context.memory.fixes(debugging.episode)
    asking = prompt(
        "debugger/cycle",
        case.state,
        images=context.images([name for fact in case.debugging.facts for name in fact.pictures][-_MOST_PICTURES:]),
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
    message = context.converse(asking).turn([tool.schema for tool in _on_offer(case)])
    case.update(cycles=debugging.cycles + 1)
    if not message.tool_calls:
        _remember(case, "You called no tool. Only tool calls have any effect.")
    useful = False
    usable = [*(replace(each, use=partial(_use, each)) for each in _EVERY_TOOL), *server_tools(case)]
    for call, subject, result, failed, _ in carry_out(message.tool_calls, usable, case):
        told = f"{one_line(call.arguments, 600)} → {clipped(result, 1500)}" if failed else one_line(subject, 40)
        _remember(case, f"{call.name} {told}".strip())
        useful |= not failed
    return useful


def _on_offer(case: DebugContext) -> list[Tool]:
    has_examples = any(check.is_example for check in case.state.live_checks)
    withheld: dict[Tool, bool] = {
        tools.search_web: case.context.settings.search == "off",
        run.dispute_check: not has_examples,
        use_app: not case.state.stack.serves,
    }
    # A plain bug needs no collecting, so its fixes may be listed in the reply that states the hypothesis.
    following: list[Tool] = [tools.list_fixes] if case.phase == "understand" else []
    return [tool for tool in (*tools.TOOLS[case.phase], *following, *server_tools(case)) if not withheld.get(tool)]


def _use(tool: Tool, case: DebugContext, /, **arguments: object) -> str:
    """A tool counts only in its own states. What it looks up is kept as a fact, since each cycle has a fresh prompt."""
    adds_to_fix = case.summary and tool in (tools.write_fix, tools.rewrite_function)
    if case.done and not adds_to_fix:
        raise Refused("It was not carried out, since an earlier call ended your turn.")
    if tool not in tools.TOOLS[case.phase]:
        hint = "State a hypothesis first." if case.phase == "understand" else ""
        offered = ", ".join(each.name for each in _on_offer(case))
        raise Refused(f"{tool.name} cannot be used in the state “{case.phase}”. {hint} You have: {offered}.")
    if tool not in (*tools.READING, tools.rerun, use_app, tools.search_web, *WAYS_OUT):
        return tool.use(case, **arguments)
    label = one_line(f"{tool.name} {to_json(arguments)}", 2000 if tool is use_app else 400)
    if known := next((fact for fact in case.debugging.facts if fact.call == label), None):
        case.pin(known)
        raise Refused("You have made this call before, and nothing has changed. Its result is among the facts.")
    text = tool.use(case, **arguments)
    path = case.context.surroundings.path(str(arguments["path"])) if "path" in arguments else ""
    blob = case.draft.hashes().get(path, case.context.files.tree)
    case.pin(Fact(call=label, text=text, path=path, blob=blob, pictures=tuple(case.pictures)))
    return text


def _remember(case: DebugContext, line: str) -> None:
    case.update(recent=(*case.debugging.recent, line)[-_RECENT_CALLS:])


def _code(case: DebugContext) -> Fitted[dict[str, object]]:
    """The top suspects' source, as whole files where those are small. Without suspects, the files that rank highest."""
    draft, suspects = case.draft, case.debugging.suspects[:_SUSPECTS_SHOWN]
    own = [change.path for change in case.context.files.pending() if change.path not in KEPT_BY_PILOT]

    def room_in(budget: int) -> int:
        return min(budget // 3, _CODE_CHARACTERS)

    project = briefing(
        case.context,
        draft,
        failure_text(case.state),
        [each.path for each in suspects] or own,
        read=[fact.path for fact in case.debugging.facts],
        code_room=lambda budget: room_in(budget) if suspects else room_in(budget) * 3 // 2,
    )

    def within(budget: int) -> dict[str, object]:
        room, shown = room_in(budget), project.within(budget)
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
