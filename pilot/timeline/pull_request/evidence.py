"""What the record says of committed tasks: what was asked for, what shows that it works, and what was decided."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice, takewhile
from pathlib import PurePath

from pilot.base.text import counted, one_line
from pilot.files.mentions import mention
from pilot.schema.checks import Check, Result, ShellCheck
from pilot.schema.plan import Decision
from pilot.schema.spec import Requirement
from pilot.schema.state import State
from pilot.schema.steps import Trait
from pilot.store.record import Record
from pilot.store.tables import Step
from pilot.timeline.pull_request.markdown import code

_LONGEST_QUOTE = 400
_MOST_EXAMPLES = 15
_HAS_TESTS = "its commit has tests"
_OUTCOMES = {"passed": "passed", "failed": "failed", "not_run": "proved nothing"}
# Remarks are said to the user, and here a maintainer reads them.
_RETOLD = {
    r"^You ": "The author ",
    r", so try it yourself": "",
    r"^Waived: ": "Waived by the author: ",
    r"^(?:Task|Hunk) Reviewer, on “.*?”: ": "A model objected in review, and was overruled: ",
}
_NOT_ABOUT_THE_BRANCH = re.compile(r"” is not committed: |To have them simplified|^Not mended, as its task")


@dataclass
class Done:
    subject: str
    is_explained: bool
    """Whether its commit's message has a body."""
    state: State
    """Just before the commit."""
    began: State
    """As the task's job began."""
    remarks: list[str]

    @classmethod
    def at(cls, record: Record, step: Step, subject: str, *, is_explained: bool) -> "Done":
        state_of = record.content.state
        earlier = takewhile(lambda each: each.job_id >= step.job_id, islice(record.history.line(step), 1, None))
        of_job = [each for each in earlier if each.job_id == step.job_id]
        before, after = state_of(of_job[0].state), state_of(step.state)
        last = next((each for each in of_job if each.has(Trait.COMMITS) and each.git_commit), of_job[-1])
        # Only the commit finds out whether the task has tests.
        task = next((each for each in after.tasks if each.id == before.work.task), before.task)
        remarks = after.remarks[len(state_of(last.state).remarks) :]
        return cls(subject, is_explained, before.with_task(task), state_of(of_job[-1].state), list(remarks))

    @property
    def results(self) -> list[Result]:
        return [result for result in self.state.work.results if result.check != "install"]

    def failed_before(self, now: str) -> list[str]:
        """The tests that failed before the task, and now have this status."""
        before = self.state.baseline.tests if self.state.baseline else {}
        tests = {name: status for result in self.results for name, status in result.tests.items()}
        return sorted(name for name, status in tests.items() if (before.get(name), status) == ("failed", now))


def requirements(done: Sequence[Done]) -> Iterator[str]:
    built = _built(done)
    for each in done:
        task = each.state.task
        if task.details and not task.requirements:
            yield f"{'Reported' if task.kind == 'fix' else 'Asked for'}: “{_public(task.details, each)}”"
        elif each.state.job.rules.repairs:
            yield f"{task.title}."
        own = [requirement for requirement, by in built if by is each]
        for requirement in own:
            proof = _proof(requirement, each, done) or "unverified"
            notes = "; ".join([*["an assumption"] * requirement.assumed, *[proof] * (proof != _HAS_TESTS)])
            yield _public(requirement.text, each) + (notes and f" ({notes})")
        said = "\n".join([task.details, *(requirement.source for requirement in own)])
        yield from (
            f"Asked for on the way: “{_public(text, each)}”" for text in each.state.work.asked if text not in said
        )


def _public(words: str, done: Done) -> str:
    """An attachment stays on the author's machine, and its path would mean nothing to a reader."""
    for each in done.state.attachments:
        place = each.name if each.kind == "page" else code(each.path or PurePath(each.name).name)
        for written in (mention(each.name), f"@{each.name}"):
            words = words.replace(written, place)
    return one_line(words, _LONGEST_QUOTE)


def _built(done: Sequence[Done]) -> list[tuple[Requirement, Done]]:
    """Each as last worded, and none that a later task has made obsolete."""
    built: dict[str, tuple[Requirement, Done]] = {}
    for each in done:
        present = {requirement.id: requirement for requirement in each.state.spec.requirements}
        for requirement in each.began.spec.requirements:
            if requirement.id not in present:
                built.pop(requirement.id, None)
        built |= {name: (present[name], each) for name in each.state.task.requirements if name in present}
    return list(built.values())


def _latest(done: Sequence[Done]) -> list[tuple[Result, Check | None, Done]]:
    """The last result of each check that still counts. The project's own tests have no `Check`."""
    known = {check.id: check for each in done for check in each.state.checks}
    latest = {result.check: (result, known.get(result.check), each) for each in done for result in each.results}
    return [(result, check, each) for result, check, each in latest.values() if not (check and check.withdrawn)]


def _proof(requirement: Requirement, task: Done, done: Sequence[Done]) -> str:
    passed = [check for result, check, _ in _latest(done) if check and result.status == "passed"]
    if shown := sum(requirement.id in check.requirements for check in passed):
        return f"shown by {counted(shown, 'example')}"
    # In an app of Pilot's own, one task builds too much for its tests to vouch for all of it.
    return _HAS_TESTS if task.state.task.has_tests and not task.state.description else ""


def checks(done: Sequence[Done]) -> Iterator[str]:
    examples: list[str] = []
    for result, check, each in _latest(done):
        outcome = _OUTCOMES[result.status] + ("" if each is done[-1] else ", at an earlier commit")
        if check and check.is_example and result.status == "passed":
            examples.append(f"The example “{result.title}” {outcome}")
        else:
            detail = f": {result.summary}" if result.summary not in ("", "passed") else ""
            yield f"{_named(result, check, each.state)} {outcome}{detail}"
    if tested := [f"“{each.subject}”" for each in done if each.state.task.has_tests]:
        yield f"Tests were added or changed in {'every commit' if 1 < len(tested) == len(done) else ', '.join(tested)}"
    if mended := [name for each in done for name in each.failed_before("passed")]:
        yield f"Failed before this work, and now passing: {', '.join(map(code, mended))}"
    yield from examples[:_MOST_EXAMPLES]
    if len(examples) > _MOST_EXAMPLES:
        yield f"{counted(len(examples) - _MOST_EXAMPLES, 'more example')} passed"
    yield from (f"A model tried the app as a user: {each.state.work.tested}" for each in done if each.state.work.tested)


def _named(result: Result, check: Check | None, state: State) -> str:
    if check and isinstance(check.how, ShellCheck):
        return code(check.how.command)
    commands = {"tests": state.stack.test} | {each.check: each.command for each in state.job.linters}
    return code(command) if (command := commands.get(result.check)) else f"“{result.title}”"


def gaps(done: Sequence[Done]) -> Iterator[str]:
    for requirement, each in _built(done):
        if not _proof(requirement, each, done):
            yield f"No check shows this: {requirement.text}"
    for each in done:
        task = each.state.task
        is_shown = task.has_tests or each.failed_before("passed") or each.state.job.rules.repairs
        if not any(result.status == "passed" for result in each.results):
            yield f"No check passed for “{each.subject}”."
        elif not is_shown and not task.requirements:
            yield f"“{each.subject}” adds no test."
        yield from (f"An earlier test was changed or removed: {text}" for text in each.state.work.weakened)
        yield from (_retold(text) for text in each.remarks if not _NOT_ABOUT_THE_BRANCH.search(text))
    if done and (failing := done[-1].failed_before("failed")):
        yield f"Failed before this work, and still failing: {', '.join(map(code, failing))}"


def _retold(remark: str) -> str:
    for said, told in _RETOLD.items():
        remark = re.sub(said, told, remark)
    return remark


def decisions(done: Sequence[Done]) -> Iterator[str]:
    decided: dict[str, Decision] = {}
    for each in done:
        state, debugging = each.state, each.state.work.debugging
        decided |= {choice.topic: choice for choice in state.decisions if choice not in each.began.decisions}
        yield from (f"{a.question} — {a.answer}" for a in state.answers if a not in each.began.answers)
        if state.task.kind == "fix" and debugging and debugging.hypothesis and not each.is_explained:
            yield f"The cause that “{each.subject}” addresses: {debugging.hypothesis}"
    for choice in decided.values():
        others = f" Also considered: {'; '.join(choice.others)}." if choice.others else ""
        yield f"{choice.topic}: {choice.chosen.rstrip('.')}. {choice.why}{others}"
