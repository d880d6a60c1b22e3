"""A pull request's description, written from the record: what was asked for, what shows that it works, and why so."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice, takewhile

from pilot.base.templates import render
from pilot.base.text import counted, one_line
from pilot.context.session import Session
from pilot.git.replaying import Pick
from pilot.schema.checks import Result, ShellCheck
from pilot.schema.state import Decision, Requirement, State
from pilot.schema.steps import Trait
from pilot.store.record import Record
from pilot.store.tables import Step
from pilot.timeline.pull_request.markdown import as_prose, code, without_machine_paths

_LONGEST_ITEM = 500
_MOST_EXAMPLES = 15
_TRAILERS = re.compile(r"(?:\A|\n\n)(?:[\w]+(?:-\w+)+: .+\n?)+\Z")
# These were said to the user, and a maintainer will read them.
_RETOLD = {
    r"^You ": "The author ",
    r", so try it yourself": "",
    r"^Waived: ": "Waived by the author: ",
    r"^(Task|Hunk) Reviewer, on (“.*?”): ": r"A model's review of \2 objected, and was overruled: ",
}
_NOT_ABOUT_THE_BRANCH = re.compile(r"” is not committed: |To have them simplified|^Not mended, as its task")


@dataclass
class _Done:
    """One task, with the state just before its commit."""

    state: State
    remarks: list[str]
    began: State
    """As its job began."""

    @property
    def has_tests(self) -> bool:
        return self.state.task.has_tests


def describe(session: Session, picks: Sequence[Pick], steps: Mapping[str, Step]) -> tuple[str, str]:
    """The title, and the text in Markdown."""
    record, root = session.project.record, session.project.root

    def safe(text: str) -> str:
        return without_machine_paths(session.redact(text), root)

    def item(text: str) -> str:
        return as_prose(one_line(safe(text), _LONGEST_ITEM))

    def items(texts: Iterable[str]) -> list[str]:
        return list(dict.fromkeys(map(item, texts)))

    is_task = [pick.original.sha in steps and not pick.reverts for pick in picks]
    done = [_done(record, steps[pick.original.sha]) for pick, task in zip(picks, is_task, strict=True) if task]
    unchecked = [pick.subject for pick in picks[len(picks) - is_task[::-1].index(True) :]] if done else []
    text = render(
        "documents/pull_request",
        summary=item(done[-1].state.spec.summary) if done and done[0].state.job.rules.founds else "",
        commits=[(item(pick.subject), as_prose(safe(_body(pick.message)))) for pick in picks],
        requirements=items(_requirements(done)),
        checks=items(_checks(done)),
        gaps=items([*_gaps(done), *(f"No check ran after the commit “{subject}”." for subject in unchecked)]),
        decisions=items(_decisions(done)),
    )
    return one_line(safe(_title(picks, done, is_task)), 120), f"{text}\n"


def _done(record: Record, step: Step) -> _Done:
    history, state_of = record.history, record.content.state
    earlier = list(takewhile(lambda each: each.job_id >= step.job_id, islice(history.line(step), 1, None)))
    of_job = [each for each in earlier if each.job_id == step.job_id]
    before, after = state_of(of_job[0].state), state_of(step.state)
    last = next((each for each in of_job if each.has(Trait.COMMITS) and each.git_commit), of_job[-1])
    # Only the commit finds out whether the task has tests.
    task = next((each for each in after.tasks if each.id == before.work.task), before.task)
    remarks = [text for text in after.remarks if text not in state_of(last.state).remarks]
    return _Done(before.with_task(task), remarks, state_of(of_job[-1].state))


def _title(picks: Sequence[Pick], done: Sequence[_Done], is_task: Sequence[bool]) -> str:
    first = picks[is_task.index(True) if done else 0].subject
    if len(picks) == 1:
        return first
    if done and done[0].state.job.rules.founds and done[0].state.spec.name:
        return f"Build {done[0].state.spec.name}"
    return f"{first}, and {counted(len(picks) - 1, 'more change')}"


def _body(message: str) -> str:
    return _TRAILERS.sub("", message.partition("\n")[2].strip())


def _requirements(done: Sequence[_Done]) -> Iterator[str]:
    for requirement, each in _built(done):
        notes = [*["an assumption"] * requirement.assumed, _proof(requirement, each, done) or "unverified"]
        yield f"{one_line(requirement.text, 400)} ({'; '.join(notes)})"
    for each in done:
        task = each.state.task
        if task.details and not task.requirements:
            yield f"{'Reported' if task.kind == 'fix' else 'Asked for'}: “{one_line(task.details, 400)}”"
        elif each.state.job.rules.repairs:
            yield f"{task.title}."
        yield from (
            f"Asked for in review: “{one_line(text, 400)}”" for text in each.state.work.asked if text != task.details
        )


def _built(done: Sequence[_Done]) -> list[tuple[Requirement, _Done]]:
    """Each as last worded, and none that a later task has made obsolete."""
    built: dict[str, tuple[Requirement, _Done]] = {}
    for each in done:
        present = {requirement.id: requirement for requirement in each.state.spec.requirements}
        for requirement in each.began.spec.requirements:
            if requirement.id not in present:
                built.pop(requirement.id, None)
        built |= {name: (present[name], each) for name in each.state.task.requirements if name in present}
    return list(built.values())


def _proof(requirement: Requirement, task: _Done, done: Sequence[_Done]) -> str:
    outcomes = {result.check: result.status for each in done for result in each.state.work.results}
    checks = {check.id: check for each in done for check in each.state.checks}.values()
    shown = [
        c for c in checks if requirement.id in c.requirements and not c.withdrawn and outcomes.get(c.id) == "passed"
    ]
    if shown:
        return f"shown by {counted(len(shown), 'example')}"
    # In an app of Pilot's own, one task builds too much for its tests to vouch for all of it.
    return "its commit has tests" if task.has_tests and not task.state.description else ""


def _checks(done: Sequence[_Done]) -> Iterator[str]:
    latest: dict[str, tuple[Result, _Done]] = {}
    for each in done:
        latest |= {result.check: (result, each) for result in each.state.work.results if result.check != "install"}
    withdrawn = {check.id for each in done for check in each.state.checks if check.withdrawn}
    examples: list[str] = []
    for result, each in (found for name, found in latest.items() if name not in withdrawn):
        check = next((check for check in each.state.checks if check.id == result.check), None)
        when = "" if each is done[-1] else ", at an earlier commit"
        if check and check.is_example and result.status == "passed":
            examples.append(f"The example “{result.title}” passed{when}")
            continue
        command = (
            each.state.stack.test if check is None else check.how.command if isinstance(check.how, ShellCheck) else ""
        )
        outcome = {"passed": "passed", "failed": "failed", "not_run": "proved nothing"}[result.status]
        detail = f" ({result.summary})" if result.summary not in ("", outcome) else ""
        yield f"{code(command) if command else f'“{result.title}”'} {outcome}{when}{detail}"
    yield from examples[:_MOST_EXAMPLES]
    if len(examples) > _MOST_EXAMPLES:
        yield f"{counted(len(examples) - _MOST_EXAMPLES, 'more example')} passed"
    yield from (f"A model tried the app as a user: {each.state.work.tested}" for each in done if each.state.work.tested)


def _gaps(done: Sequence[_Done]) -> Iterator[str]:
    for requirement, each in _built(done):
        if not _proof(requirement, each, done):
            yield f"No check shows this: {requirement.text}"
    for each in done:
        work = each.state.work
        subject = work.message.subject or each.state.task.title
        if not any(result.status == "passed" and result.check != "install" for result in work.results):
            yield f"No check passed for “{subject}”."
        elif not (each.has_tests or each.state.task.requirements or each.state.job.rules.repairs):
            yield f"“{subject}” adds no test."
        yield from (f"An earlier test was changed or removed: {text}" for text in work.weakened)
        yield from (_retold(text) for text in each.remarks if not _NOT_ABOUT_THE_BRANCH.search(text))
    before = done[-1].state.baseline if done and not done[-1].state.job.rules.repairs else None
    now = (
        {name: status for result in done[-1].state.work.results for name, status in result.tests.items()}
        if done
        else {}
    )
    if before and (failing := [name for name, status in before.tests.items() if status == now.get(name) == "failed"]):
        yield f"Failing before this work, and still: {', '.join(map(code, sorted(failing)))}"


def _retold(remark: str) -> str:
    for said, told in _RETOLD.items():
        remark = re.sub(said, told, remark)
    return remark


def _decisions(done: Sequence[_Done]) -> Iterator[str]:
    decided: dict[str, Decision] = {}
    for each in done:
        state = each.state
        decided |= {choice.topic: choice for choice in state.decisions if choice not in each.began.decisions}
        yield from (f"{a.question} — {a.answer}" for a in state.answers if a not in each.began.answers)
        if state.task.kind == "fix" and state.work.debugging and state.work.debugging.hypothesis:
            subject = state.work.message.subject or state.task.title
            yield f"The cause that “{subject}” addresses: {state.work.debugging.hypothesis}"
    for choice in decided.values():
        others = f" Also considered: {'; '.join(choice.others)}." if choice.others else ""
        yield f"{choice.topic}: {choice.chosen.rstrip('.')}. {choice.why}{others}"
