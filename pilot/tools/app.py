"""The tool with which an agent sees the running app."""

import re
from collections.abc import Iterator
from functools import partial

from pilot.base.errors import Refused
from pilot.checks.player import Play
from pilot.checks.script import expand, with_sign_in
from pilot.checks.script.parsing import METHOD, NAME, parse_steps
from pilot.checks.script.setups import PlacedStep
from pilot.checks.script.steps import UPGRADE, can_fail, example_of
from pilot.checks.trial import Trial
from pilot.schema.examples import Setup
from pilot.schema.pages import Seen
from pilot.tools.tool import ToolContext, tool

_LAST = "last"
_LANDMARK = re.compile(r"^(banner|navigation|complementary|contentinfo)\b.*(?:\n .*)+", re.MULTILINE)
# A frame of Python's with the lines beneath it, or the line that Node points at.
_QUOTED_SOURCE = re.compile(r'^( +)File ".*", line \d+.*\n(?:\1 .*\n)*|^.*\n *\^+\n', re.MULTILINE)
_LOOK = re.compile(r"^[ \t]*look[ \t\r]*$", re.MULTILINE)
_REQUEST_WITHOUT_STATUS = re.compile(rf"^[ \t]*(?:{METHOD}) (?!.*-> *\d{{3}}\b).*", re.MULTILINE)


@tool
def use_app(agent: ToolContext, script: str, screenshot: bool = False, name: str = "") -> str:
    """Run a script, written as an example is, on the app from a fresh start, and see what came of it: each output, and
    the page's accessibility tree and console at the end and at each line `look`. Expectations are optional, and the
    script goes on past one that is not met, but not past an action that fails. `screenshot` adds a picture of the last
    page. A later script can begin with `use last`, or `use` and this `name`, to go on from here (or from before the
    first step that failed)."""
    if not agent.state.stack.run:
        raise Refused("Pilot knows no command that starts this project. Use its tests.")
    if name and not re.fullmatch(NAME, name):
        raise Refused("Use letters, digits and hyphens in `name`.")
    seen = see(agent, script, is_pictured=screenshot, name=name)
    if seen.gaps:
        raise Refused(f"The app cannot be used here. {seen.gaps[0]}")
    agent.pictures = [page.image for page in seen.pages]
    lines = [_LANDMARK.sub(partial(_unless_known, agent.landmarks), seen.transcript)]
    if seen.log:
        lines.append(f"Server log:\n{seen.log}")
    if screenshot and not agent.context.models.sees_images:
        lines.append("You cannot be shown pictures, so there is no screenshot.")
    return "\n".join(lines)


def _unless_known(known: set[str], landmark: re.Match[str]) -> str:
    if landmark[0] in known:
        return f"{landmark[1]} as before"
    known.add(landmark[0])
    return landmark[0]


def see(agent: ToolContext, script: str, *, is_pictured: bool, name: str = "") -> Seen:
    script = _REQUEST_WITHOUT_STATUS.sub(r"\g<0> -> 200", script)
    steps = steps_in(_LOOK.sub("", script), agent)
    trial = Trial(
        play=Play(kind="browser", steps=tuple(steps)),
        looks=tuple(_looks(script, agent)),
        is_pictured=is_pictured and agent.context.models.sees_images,
    )
    seen = agent.context.checks.look(agent.state, trial, on=agent.draft)
    for each in filter(None, (_LAST, name)):
        agent.scripts[each] = seen.script
    return seen.but(transcript=_QUOTED_SOURCE.sub("", seen.transcript), log="") if agent.is_outsider else seen


def steps_in(script: str, agent: ToolContext) -> list[PlacedStep]:
    """With the steps of set-ups and of earlier scripts in place of its `use` lines."""
    steps = _expanded(script, agent)
    if not any(can_fail(each.step) for each in steps):
        raise Refused("The script tries nothing. Give it a `$` line, a request or a step in the browser.")
    if any(each.step == UPGRADE for each in steps):
        raise Refused("There is only one version of the app here, so leave out `upgrade`.")
    return steps


def _looks(script: str, agent: ToolContext) -> Iterator[int]:
    for look in _LOOK.finditer(script):
        yield len(_expanded(_LOOK.sub("", script[: look.start()]), agent))


def _expanded(script: str, agent: ToolContext) -> list[PlacedStep]:
    spec = agent.state.spec
    setups = [] if agent.is_outsider else list(with_sign_in(spec.setups, spec.sign_in))
    setups += [Setup(name=name, script=text) for name, text in agent.scripts.items() if text]
    return expand(example_of(parse_steps(script)), setups)
