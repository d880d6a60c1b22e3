"""A small model writes a whole file or function at a time, and a fresh sample takes the place of a repair."""

from itertools import combinations

from pilot.base.errors import Refused
from pilot.context.context import Context
from pilot.files.edits.edits import Write
from pilot.files.text import readable
from pilot.schema.examples import CommandExample
from pilot.schema.state import Account, FileNote, State
from pilot.tools.draft import Draft
from pilot.tools.verification import checks_due

from .hardcoding import is_hardcoded
from .inputs import same_input
from .new_code import new_program
from .plan import main_file
from .revisions import mended, revised
from .targets import SMALL_FILE_CHARACTERS, repair_targets


def first_sample(state: State, context: Context, draft: Draft, failed_before: str = "") -> State:
    """Where it cannot be used, that is reported as a fault, so that checks which passed before prove nothing."""
    try:
        sample(state, context, draft, attempt=0)
    except Refused as refusal:
        context.note(f"The first sample was dropped. {refusal}")
        state = state.working(report=str(refusal))
    notes = tuple(FileNote(path=path, why="Holds the program.") for path in state.task.files[:1])
    return state.working(account=Account(files=notes))


def sample(state: State, context: Context, draft: Draft, attempt: int) -> None:
    """Puts one attempt in the draft, or raises Refused with the reason why it cannot be used."""
    if state.work.debugging and (idea := state.work.debugging.hypothesis):
        state = state.working(hints=(*state.work.hints, idea))
    if state.task.kind == "fix":
        attempt = max(attempt - 1, 0)  # No Developer had the first.
        targets = repair_targets(state, context, draft)
        if not targets:
            raise Refused("No source file was found that the failure leads to.")
        target = targets[attempt % len(targets)]
        draft.edit([Write(target.path, mended(state, context, draft, target, attempt, attempt < len(targets)))])
        return
    path = state.task.files[0] if state.task.files else main_file(state, context, state.task.details)
    if not path:
        raise Refused("There is no source file to change.")
    examples = [check.how for check in checks_due(state) if isinstance(check.how, CommandExample)]
    code = _program(state, context, draft, path, examples, attempt)
    trial = Draft(context)
    if not trial.edit([Write(path, code)]):
        raise Refused("It changes nothing.")
    if any(is_hardcoded(state, context, trial, code, example) for example in examples[-3:]):
        raise Refused("It recites the example's output, and does not work it out from the input.")
    draft.edit([Write(path, code)])


def contradiction(state: State) -> str:
    """Two examples that no program can satisfy together."""
    for one, other in combinations(checks_due(state), 2):
        if same_input(one.how, other.how) and len(_exact_outputs(one.how) | _exact_outputs(other.how)) > 1:
            return f"The examples {one.id} and {other.id} expect different results from the same input."
    return ""


def _exact_outputs(how: object) -> set[str]:
    runs = how.runs if isinstance(how, CommandExample) else ()
    return {run.output for run in runs[-1:] if run.match == "exact" and run.stream == "stdout"}


def _program(
    state: State, context: Context, draft: Draft, path: str, examples: list[CommandExample], attempt: int
) -> str:
    work = state.work
    wishes = list(dict.fromkeys([state.task.details or state.task.title, *work.asked, *work.hints]))
    runs = [run for example in examples for run in example.runs]
    # What the user has just seen and asked to change is built on. A sample that failed is not.
    pending = {} if work.feedback else {each.path: each.before for each in context.files.pending()}
    base = readable(pending[path]) if path in pending else draft.text(path)
    can_start_over = bool(state.description and runs) and len(base or "") <= SMALL_FILE_CHARACTERS
    if base is not None and not (can_start_over and attempt % 2):
        return revised(state, context, path, base, "\n".join(work.feedback or wishes), runs, attempt)
    earlier = [each.text for each in state.spec.requirements if each.id not in state.task.requirements]
    words = "\n".join([*earlier, *wishes])
    return new_program(state, context, path, words, runs, attempt if base is None else attempt // 2)
