"""How the events that are there to be read appear in the editor's chat."""

from collections.abc import Sequence

from pilot.acp.markdown import bold, bullets, fenced, heading, paragraphs, plain, section
from pilot.base.text import counted, money, one_line
from pilot.checks.descriptions import describe
from pilot.schema import events
from pilot.schema.checks import Check, Result
from pilot.schema.spec import Spec
from pilot.schema.state import Verdict
from pilot.timeline.views.status import Status

_MARKS = {"passed": "✓", "failed": "✗", "not_run": "–"}
_README = {"passed": "work", "failed": "fail", "not_run": "were not tried"}
_MOST_LISTED = 30
_MOST_EXAMPLES_UNASKED = 3


def screen(event: events.Event) -> str:
    match event:
        case events.TaskStarted():
            return heading(f"Task {event.number} of {event.tasks}: {event.title}")
        case events.Note():
            return ("**Note:** " if event.warning else "") + plain(event.text)
        case events.Attached() if event.problem:
            return "**Note:** " + plain(f"{event.name} is not attached. {event.problem}")
        case events.HandEdited():
            return plain(f"Your edits are on record: {one_line(', '.join(event.paths), 200)}")
        case events.Judged():
            return _objected(event.verdicts)
        case events.FixesListed():
            return paragraphs(plain(f"Hypothesis: {event.hypothesis}"), bullets(event.fixes))
        case events.SpecProposed():
            return _spec(event)
        case events.ExamplesShown():
            return _examples(event.spec, event.checks)
        case events.Swept():
            return _sweep(event)
        case events.Tested():
            return _tested(event, "Found")
        case events.PlanProposed():
            return _plan(event)
        case events.RevisionProposed():
            return _revision(event)
        case events.RequestsSplit():
            return section("Your requests", bullets(f"{each.kind}: {each.text}" for each in event.requests))
        case events.TaskReview():
            return _review(event)
        case events.Committed():
            return f"Committed `{event.commit[:7]}` {plain(event.subject)}"
        case events.Finished():
            return _summary(event)
        case events.MovePreview():
            return _preview(event)
    return ""


def status_screen(found: Status) -> str:
    phase = f"in use by {found.running}" if found.running else found.phase
    return paragraphs(
        bold(f"{found.name}: {phase}"),
        plain(one_line(f"Step {found.step} on the line of history “{found.branch}”: {found.job.text}", 300)),
        plain(found.failure),
        section("Tasks", bullets(f"{each.title} ({each.status})" for each in found.tasks)),
        section("Open requests", bullets(each.text for each in found.requests)),
        plain(f"Waiting for your answer: {found.question.text}") if found.question else "",
        f"This job: {found.job.spent.in_words}. In all: {found.total.in_words}.",
    )


def _some(texts: Sequence[str]) -> str:
    more = len(texts) - _MOST_LISTED
    return bullets([*texts[:_MOST_LISTED], *[f"and {more} more"] * (more > 0)])


def _spec(event: events.SpecProposed) -> str:
    spec, checks = event.spec, event.checks
    return paragraphs(
        heading(f"Spec: {spec.name}"),
        plain(spec.summary),
        section("Requirements", bullets(f"{each.id} {each.text}" for each in spec.requirements if not each.assumed)),
        section(
            "Assumed, since you did not say",
            bullets(f"{each.id} {each.text}" for each in spec.requirements if each.assumed),
        ),
        _examples(spec, checks)
        if len(checks) <= _MOST_EXAMPLES_UNASKED
        else f"Pilot will check this with {counted(len(checks), 'example')}.",
        section("Earlier examples change", *(fenced(each, "diff") for each in event.amended)),
        section("This makes obsolete", bullets(event.obsolete)),
    )


def _examples(spec: Spec, checks: Sequence[Check]) -> str:
    return paragraphs(
        section("Interface", fenced(spec.interface)),
        section("Shared set-up", *(paragraphs(plain(each.name), fenced(each.script)) for each in spec.setups)),
        section(
            "Examples that Pilot will run",
            *(paragraphs(plain(f"{each.id} {each.title} ({each.origin})"), fenced(describe(each))) for each in checks),
        ),
    )


def _plan(event: events.PlanProposed) -> str:
    commands = {"Install": event.stack.install, "Run": event.stack.run, "Test": event.stack.test}
    estimate = " to ".join(dict.fromkeys(map(money, event.cost_range or ()))) or "no price is known"
    return paragraphs(
        heading("Plan"),
        bullets(
            f"{each.topic}: {each.chosen}. {each.why}" + (f" (Or: {'; '.join(each.others)})" if each.others else "")
            for each in event.decisions
        ),
        section("Tasks", bullets(f"{each.title}: {one_line(each.details, 220)}" for each in event.tasks)),
        section("Commands", fenced("\n".join(f"{name + ':':<9}{text}" for name, text in commands.items() if text))),
        plain(f"Model: {event.model}\nEstimate: {estimate}\nCap: {event.cap}"),
    )


def _revision(event: events.RevisionProposed) -> str:
    return paragraphs(
        heading(f"Revision: {event.title}"),
        bullets(f"{each.fate}: {each.title}. {one_line(each.why, 220)}" for each in event.tasks),
        plain("\n".join(f"{name}: {text}" for name, text in event.facts)),
    )


def _review(event: events.TaskReview) -> str:
    findings = [
        f"Task Reviewer: {event.assessment}",
        *(f"{each.by} still objects: {each.text}" for each in event.objections),
        *[f"The Developer replies: {event.account.reply}"] * bool(event.account.reply),
        *event.notes,
    ]
    return paragraphs(
        heading(f"Review {event.number} of {event.tasks}: {event.title}"),
        plain(event.account.summary),
        section("Files", _some([f"{each.path} (+{each.added} -{each.removed}) {each.why}" for each in event.files])),
        section("Checks", bullets(map(result_line, event.results)) or "There are none."),
        section("Pages", _sweep(event.sweep) if event.sweep else ""),
        section("Tester", _tested(event.tested, "Mended") if event.tested else ""),
        section("Reviews", bullets(findings), _objected([v for v in event.verdicts if v.by == "Hunk Reviewer"])),
        section("Try it", plain(event.account.how_to_try)),
        f"This task: {event.spent.in_words}. In all: {event.total.in_words}.",
    )


def result_line(result: Result) -> str:
    about = f"{result.summary} {result.remedy}".strip()
    return f"{_MARKS[result.status]} {result.title}" + (f": {about}" if about else "")


def _objected(verdicts: Sequence[Verdict]) -> str:
    objected = (each for each in verdicts if each.verdict != "apply")
    return bullets(f"{each.by}, on a hunk of {each.path}: {each.verdict}. {each.reason}" for each in objected)


def _sweep(event: events.Swept) -> str:
    pages = sum(page.width == "desktop" for page in event.pages)
    found = counted(len(event.flaws), "flaw") if event.flaws else "no flaws"
    return paragraphs(
        f"{counted(pages, 'page')} at desktop and phone width: {found}." if pages else "",
        _some([*event.gaps, *(flaw.line for flaw in event.flaws)]),
    )


def _tested(event: events.Tested, fate: str) -> str:
    findings = (f"{fate}: {each.id} {each.title}. {each.finding}" for each in event.findings)
    return paragraphs(plain(event.summary), bullets([*findings, *(f"Suggested: {text}" for text in event.suggestions)]))


def _summary(event: events.Finished) -> str:
    readme = event.readme
    way_in = {"Then open": event.address, "Sign in": event.sign_in}
    return paragraphs(
        bold(event.summary) if event.ok else "",
        plain(f"The README's steps {_README[readme.status]} in a fresh clone. {readme.why}") if readme else "",
        section("Unverified: no example shows these", bullets(event.unverified)),
        section("For the record", bullets(event.remarks)),
        section("Start it in a terminal", fenced(event.start, "sh")),
        *(plain(f"{label}: {value}") for label, value in way_in.items() if value),
        f"Spent: {event.total.in_words}." if event.total.calls else "",
    )


def _preview(event: events.MovePreview) -> str:
    return paragraphs(
        bold(f"To step {event.step}: {counted(len(event.files), 'file')} to restore"),
        _some([f"{each.action} {each.path}" for each in event.files]),
        section("Your edits come along", _some(event.kept)),
        section("Your edits stay behind, on record", _some(event.left_behind)),
        section("Your later requests will be offered again", _some(event.requests)),
        section("Not restored (ignored, secret or too large)", _some(event.not_restored)),
        event.in_git,
        "Installed packages are not restored, and money spent stays spent.",
    )
