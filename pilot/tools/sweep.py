"""When an app's pages are swept, from which examples, and which flaws go to the Developer."""

import re
from collections.abc import Iterable, Sequence

from pilot.checks.player import Play
from pilot.checks.script import expand, has_upgrade, setups_used, with_sign_in
from pilot.checks.sweep.tour import Tour
from pilot.context.context import Context
from pilot.schema.checks import Check
from pilot.schema.events import Swept
from pilot.schema.examples import BrowserAction, BrowserExample
from pilot.schema.pages import Flaw, Page
from pilot.schema.state import State
from pilot.tools.draft import Draft
from pilot.tools.verification import checks_due

_PAGE_FILE = re.compile(r".*\.(?:html?|s?css|[jt]sx|vue|svelte|astro|ejs|hbs|pug|erb|j2|jinja2?)")
_FIRST_VISIT = BrowserExample(steps=(BrowserAction(action="open", target="", value="/"),))
_MOST_EXAMPLES = 3
_MOST_ROUNDS = 3
_MOST_FLAWS_TOLD = 15
_MOST_CUT_OFF_SHOWN = 2


def has_pages(state: State, paths: Iterable[str]) -> bool:
    """Where no example opens a browser, `paths` must show it."""
    is_shown = any(isinstance(check.how, BrowserExample) for check in state.live_checks)
    return state.stack.serves and (is_shown or any(map(_PAGE_FILE.fullmatch, paths)))


def swept(state: State, context: Context, draft: Draft) -> State:
    """Call it once the checks pass."""
    rules, earlier = state.job.rules, state.work.sweep
    if not (context.settings.sweep and rules.takes_requests and state.stack.serves) or earlier.tree == draft.tree:
        return state
    changed = (each.path for each in (*context.files.pending(), *draft.changes))
    if not has_pages(state, draft.hashes() if rules.inspects else changed):
        return state
    seen = context.checks.look(state, tour_of(state, checks_due(state)), on=draft)
    older = _older_flaws(state, context) if seen.flaws and not rules.inspects else set()
    flaws = tuple(flaw for flaw in seen.flaws if flaw.key not in older)
    if seen.pages or seen.flaws or seen.gaps:
        context.emit(Swept(pages=seen.pages, flaws=flaws, older_flaws=len(seen.flaws) - len(flaws), gaps=seen.gaps))
    return state.working(sweep=earlier.but(tree=draft.tree, pages=seen.pages, flaws=flaws, gaps=seen.gaps))


def _older_flaws(state: State, context: Context) -> set[str]:
    if state.description and not state.passed:
        return set()
    tour = tour_of(state, [check for check in state.live_checks if check.id in state.passed])
    return {flaw.key for flaw in context.checks.look_at(state, tour, state.work.began or state.job.tree).flaws}


def tour_of(state: State, checks: Sequence[Check]) -> Tour:
    """A first visit, and the examples that do most: the task's own first, and one for each way to sign in."""
    ranked = sorted(checks, key=lambda check: (check.task != state.work.task, -_actions_in(check)))
    examples = [check.how for check in ranked if isinstance(check.how, BrowserExample) and not has_upgrade(check.how)]
    best = {setups_used(each): each for each in reversed(examples)}.values()
    chosen = sorted(examples, key=lambda each: each not in best)[:_MOST_EXAMPLES]
    setups = with_sign_in(state.spec.setups, state.spec.sign_in)
    return Tour(
        plays=tuple(Play(kind="browser", steps=tuple(expand(each, setups))) for each in (_FIRST_VISIT, *chosen))
    )


def _actions_in(check: Check) -> int:
    steps = check.how.steps if isinstance(check.how, BrowserExample) else ()
    return sum(not step.only_looks for step in steps)


def flaws_to_mend(state: State, *, most_tellings: int) -> tuple[State, list[Flaw]]:
    """Takes note that the Developer is told of them. Those that outlast that are for the human."""
    sweep = state.work.sweep
    flaws = [flaw for flaw in sweep.flaws if sweep.told.count(flaw.key) < most_tellings][:_MOST_FLAWS_TOLD]
    if not flaws or sweep.rounds >= _MOST_ROUNDS:
        return state, []
    told = (*sweep.told, *(flaw.key for flaw in flaws))
    return state.working(sweep=sweep.but(told=told, rounds=sweep.rounds + 1)), flaws


def pages_cut_off(state: State, context: Context, flaws: Sequence[Flaw]) -> list[Page]:
    """Other flaws need no picture."""
    paths = {flaw.path for flaw in flaws if flaw.kind == "cut off"}
    fullest = {page.path: page for page in reversed(_fullest_first(state, context)) if page.width == "phone"}
    return [fullest[path] for path in sorted(paths & fullest.keys())][:_MOST_CUT_OFF_SHOWN]


def telling_pages(state: State, context: Context, most: int) -> list[Page]:
    """The fullest page on a desktop and on a phone, and then the first screen."""
    fullest = _fullest_first(state, context)
    at_each_width = {page.width: page for page in reversed(fullest)}
    pages = [*(at_each_width[width] for width in sorted(at_each_width)), *state.work.sweep.pages[: len(fullest)]]
    return list(dict.fromkeys(pages))[:most]


def _fullest_first(state: State, context: Context) -> list[Page]:
    """A fuller page makes a larger picture. There are none for a model that cannot see."""
    pages = state.work.sweep.pages
    if not pages or not context.models.sees_images:
        return []
    return sorted(pages, key=lambda page: -len(context.files.blob(page.image)))
