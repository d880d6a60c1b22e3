"""A small model invents requirements, so its spec is the user's own sentences and examples."""

import re
import shlex

from pilot.checking import Check
from pilot.context import Context
from pilot.data import one_line
from pilot.examples import CommandExample, Invocation
from pilot.state import Requirement, Spec, SpecChange, State

_EXAMPLE = re.compile(r"`([^`]+)`\s+(?:prints|outputs|gives)\s+`([^`]+)`")
_BEYOND = re.compile(r"(?i)\b(web ?(app|site|page)|server|api|database|log ?in|sign ?in|gui|browser|dashboard)\b")
_MOST_WORDS = 100


def specify_literally(state: State, context: Context) -> SpecChange:
    words = "\n".join([state.wish, *state.amendments])
    if _BEYOND.search(words) or len(words.split()) > _MOST_WORDS:
        context.note("This is probably beyond a small model, which manages one-file command-line tools.", warning=True)
    first = len(state.spec.requirements) + 1
    requirement = Requirement(id=f"R{first}", text=words, source=words)
    runs = [
        Invocation(args=tuple(shlex.split(line)[1:]), match="exact", output=out)
        for line, out in _EXAMPLE.findall(words)
    ]
    checks = [
        Check(
            id=f"C{number}",
            title="Your example",
            how=CommandExample(runs=(run,)),
            owner="user",
            requirements=(requirement.id,),
        )
        for number, run in enumerate(runs, int(state.next_check_id[1:]))
    ]
    spec = Spec(
        name=state.spec.name or one_line(words, 40), summary=state.spec.summary or words, requirements=(requirement,)
    )
    return SpecChange(spec=spec, checks=tuple(checks))
