"""The files that Pilot itself gives an app: its spec, a README to start from, and what git must ignore."""

from pilot.base.paths import SPEC
from pilot.base.templates import render
from pilot.checks.descriptions import describe
from pilot.context.context import Context
from pilot.files.edits.edits import Write, apply_edits
from pilot.files.file import Change, File
from pilot.files.hunks import hunks_of
from pilot.files.text import readable
from pilot.schema.plan import Proposed
from pilot.schema.state import State

from .verdicts import verdict_on

KEPT_BY_PILOT = (SPEC, ".gitignore")
_REASONS = {
    SPEC: "The approved spec.",
    "README.md": "How to run the app.",
    ".gitignore": "Keeps data and secrets out of git.",
}
_USUAL = {"python": ("__pycache__/", ".venv/"), "javascript": ("node_modules/",), "typescript": ("node_modules/",)}


def write_own_files(state: State, context: Context) -> State:
    files = context.files
    changes = _ignore_rules(state, context)
    if state.description and not state.passed and not files.read("README.md"):
        changes.append(Change("README.md", None, _file(render("documents/readme", state=state))))
    if state.description:
        [earlier] = files.loaded(
            [Proposed(path=SPEC, before=None, after=state.spec_file if files.read(SPEC) else None)]
        )
        changes.append(spec := Change(SPEC, earlier.after, _file(spec_text(state))))
        state = state.but(spec_file=files.stored([spec])[0].after)
    verdicts = list(state.work.verdicts)
    for change in changes:
        if change.before == change.after:
            continue
        if files.apply([change]):
            context.note(f"{change.path} is left as you edited it, since Pilot would change the same lines.")
        else:
            verdicts += [verdict_on(each, "apply", _REASONS[change.path], "Pilot") for each in hunks_of(change)]
    return state.working(verdicts=verdicts)


def spec_text(state: State) -> str:
    return render("documents/spec", state=state, describe=describe)


def _ignore_rules(state: State, context: Context) -> list[Change]:
    stack = state.stack
    wanted = [*state.ignore]
    if state.description:
        usual = [rule for language, rules in _USUAL.items() if language in stack.language.lower() for rule in rules]
        wanted += [".env", *usual, *(f"/{path.removeprefix('./').lstrip('/')}" for path in stack.data_paths)]
    present = (readable(context.files.read(".gitignore")) or "").splitlines()
    if not (added := [rule for rule in dict.fromkeys(wanted) if rule.strip() and rule not in present]):
        return []
    return apply_edits([Write(".gitignore", "\n".join([*present, *added]) + "\n")], context.files.read)


def _file(text: str) -> File:
    return File(f"{text}\n".encode(errors="replace"))
