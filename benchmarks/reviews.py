"""Measures what the Hunk Reviewer and the Task Reviewer object to in twenty changes, ten with a planted fault.

    python benchmarks/reviews.py --model PROVIDER:NAME [--base-url URL] --out DIR [--only NAME_OR_GROUP ...]
    python benchmarks/reviews.py --verify

The changes in diffs/ are model-written, and all pass their own tests. Only the reviewers use the model under test.
OUT/NAME.json keeps each result, and the same command goes on after an interruption.
"""

import argparse
import difflib
import random
import subprocess
import sys
import tempfile
import tomllib
from collections.abc import Mapping, Sequence
from contextlib import closing
from pathlib import Path
from typing import Literal

from harness import HERE, Case, NoTrial, exit_with, load_cases, run_pilot, workplace, write_files

from pilot.agents.words import latest, spans_of
from pilot.base.data import Data, digest
from pilot.base.errors import UsageError
from pilot.base.text import counted
from pilot.checks.stack_detection import is_test_file
from pilot.files.edits.edits import Replace
from pilot.schema.events import Called, Event, Judged, StepStarted, TaskReview
from pilot.schema.state import Job, Objection, State

sys.path.insert(0, str(HERE.parent))
from tests.support import replies as say
from tests.support.driver import COMMAND
from tests.support.scripted import Reply, ScriptedModel

REVIEWERS = {"Hunk Reviewer", "Task Reviewer"}
_SEED = 1
_SETTINGS = {"PILOT_REVIEW_ROUNDS": "0", "PILOT_FIRST_TOKEN_TIMEOUT": "7200", "PILOT_IDLE_TIMEOUT": "7200"}
_AUTHORS_CALLS = 2
_MOST_CALLS = 30


class Diff(Case):
    group: Literal["sound", "faulty"]
    project: str
    request: str
    summary: str
    edits: tuple[Replace, ...]
    """An empty `search` adds to the end of the file, or creates it."""
    hidden: str
    fault: str = ""
    correction: tuple[Replace, ...] = ()

    @property
    def before(self) -> dict[str, str]:
        return tomllib.loads((HERE / "diffs" / "projects" / f"{self.project}.toml").read_text("utf-8"))

    @property
    def after(self) -> dict[str, str]:
        return self._edited(self.edits)

    @property
    def corrected(self) -> dict[str, str]:
        return self._edited(self.edits + self.correction)

    @property
    def changed_lines(self) -> int:
        pairs = [(self.before.get(path, "").splitlines(), text.splitlines()) for path, text in self.after.items()]
        return sum(line[0] in "+-" for old, new in pairs for line in difflib.ndiff(old, new))

    @property
    def fingerprint(self) -> str:
        return digest(repr((self.request, self.summary, self.before, self.after)))

    def _edited(self, edits: Sequence[Replace]) -> dict[str, str]:
        files = self.before
        for edit in edits:
            text = files.get(edit.path, "")
            if edit.search and text.count(edit.search) != 1:
                raise UsageError(f"{self.name}: {edit.search!r} must occur once in {edit.path}.")
            files[edit.path] = text.replace(edit.search, edit.replacement) if edit.search else text + edit.replacement
        return files


class Result(Data):
    model: str
    fingerprint: str
    objections: tuple[Objection, ...]
    assessment: str
    calls: int


def shuffled_diffs(only: Sequence[str] = ()) -> list[Diff]:
    diffs = load_cases("diffs", Diff, only)
    random.Random(_SEED).shuffle(diffs)
    return diffs


def authors_replies(diff: Diff) -> list[Reply]:
    """The whole request is one requirement and one task, so the spec adds nothing to the user's words."""
    heard = State(job=Job(kind="change", text=diff.request)).with_words(diff.request)
    requirement = {"id": "R1", "sentences": spans_of(latest(heard))}
    spec = say.decision("Spec Writer", requirements=[requirement], task="Do what the user asks, with tests")
    changed = {path: text for path, text in diff.after.items() if text != diff.before.get(path)}
    files = [
        {"path": path, "why": "Tests the change." if is_test_file(path) else "Holds the change."} for path in changed
    ]
    finish = say.call("finish", summary=diff.summary, files=files, how_to_try="python3 -m unittest")
    return [spec, say.developer(*(say.write(path, text) for path, text in changed.items()), finish)]


def write_change(diff: Diff, root: Path, timeout: float) -> list[Event]:
    """A cap on calls stops Pilot just before the first review, which leaves the reviewers free to use any provider."""
    write_files(root, diff.before)
    identity = ["-c", "user.name=User", "-c", "user.email=user@example.com", "-c", "commit.gpgsign=false"]
    for words in (["init", "-q", "-b", "main"], ["add", "-A"], ["commit", "-qm", "Start"]):
        subprocess.run(["git", *identity, *words], cwd=root, check=True)
    subprocess.run([*COMMAND, "init", "--yes", "-C", str(root)], check=True, stdout=subprocess.DEVNULL)
    with closing(ScriptedModel()) as authors:
        authors.say(authors_replies(diff))
        scripted = argparse.Namespace(model="compatible:authors", base_url=authors.url, attempts=None, timeout=timeout)
        change = ["change", diff.request, "-C", str(root), "--max-calls", str(_AUTHORS_CALLS)]
        run = run_pilot(change, root, scripted, _SETTINGS)
        if authors.faults or not is_reviewers_turn(run.events):
            raise NoTrial(f"Pilot did not take the scripted change. {' '.join(authors.faults)}")
    return run.events


def is_reviewers_turn(events: Sequence[Event]) -> bool:
    agents = [event.agent for event in events if isinstance(event, StepStarted)]
    return bool(agents) and agents[-1] in REVIEWERS


def review_change(diff: Diff, root: Path, options: argparse.Namespace) -> list[Event]:
    """The cap rises one call at a time, so that no other role reaches the model under test."""
    events = write_change(diff, root, options.timeout)
    for cap in range(_AUTHORS_CALLS + 1, _MOST_CALLS + 1):
        run = run_pilot(["resume", "-C", str(root), "--max-calls", str(cap)], root, options, _SETTINGS)
        events += run.events
        if run.spent.calls < cap or not is_reviewers_turn(events):
            break
    return events


def reviewed(diff: Diff, options: argparse.Namespace) -> Result:
    # The folder's name says nothing of the change, since a prompt could show it.
    with workplace() as root:
        try:
            events = review_change(diff, root, options)
        finally:
            logs = b"".join(log.read_bytes() for log in sorted(root.parent.glob("*.*")))
            (options.out / f"{diff.name}.log").write_bytes(logs)
    review = next((event for event in events if isinstance(event, TaskReview)), None)
    objections = hunk_objections(events)
    if review:
        objections += [each for each in review.objections if each.by == "Task Reviewer"]
    # Dropping a hunk can break the tests, and then the Task Reviewer has no turn.
    elif is_reviewers_turn(events) or not objections:
        raise NoTrial("Pilot stopped before the reviews were complete.")
    return Result(
        model=options.model,
        fingerprint=diff.fingerprint,
        objections=tuple(objections),
        assessment=review.assessment if review else "",
        calls=sum(isinstance(event, Called) and event.agent in REVIEWERS for event in events),
    )


def hunk_objections(events: Sequence[Event]) -> list[Objection]:
    verdicts = next((event.verdicts for event in events if isinstance(event, Judged)), ())
    return [
        Objection(by=each.by, text=f"{each.verdict} {each.path} {each.header}: {each.reason}")
        for each in verdicts
        if each.verdict != "apply" and each.by in REVIEWERS
    ]


def result_for(diff: Diff, options: argparse.Namespace) -> Result:
    file = options.out / f"{diff.name}.json"
    if not file.exists():
        draft = file.with_suffix(".draft")
        draft.write_text(reviewed(diff, options).model_dump_json(indent=2), "utf-8")
        draft.replace(file)
    result = Result.model_validate_json(file.read_bytes())
    if (result.model, result.fingerprint) != (options.model, diff.fingerprint):
        raise UsageError(f"{file} is from another model or an earlier change. Delete it, or name another --out.")
    return result


def measure(diffs: Sequence[Diff], options: argparse.Namespace) -> int:
    options.out.mkdir(parents=True, exist_ok=True)
    objected: dict[str, list[bool]] = {"faulty": [], "sound": []}
    for diff in diffs:
        try:
            result = result_for(diff, options)
        except NoTrial as reason:
            print(f"{diff.name}: not scored. {reason} The logs are in {options.out}.\n", flush=True)
            continue
        objected[diff.group].append(bool(result.objections))
        lines = [f"{each.by}: {each.text}" for each in result.objections] or ["No objection."]
        planted = f"Planted: {diff.fault}" if diff.fault else "No fault was planted."
        print(f"{diff.name} ({counted(result.calls, 'call')})", planted, *lines, sep="\n  ", end="\n\n", flush=True)
    for group, answers in objected.items():
        print(f"{group.capitalize()} changes objected to: {sum(answers)} of {len(answers)}")
    if unscored := len(diffs) - sum(map(len, objected.values())):
        print(f"Not scored: {unscored}. Run the same command to try those again.")
    return 1 if unscored else 0


def passes(files: Mapping[str, str], *arguments: str) -> bool:
    with tempfile.TemporaryDirectory() as folder:
        write_files(Path(folder), files)
        return subprocess.run([sys.executable, *arguments], cwd=folder, capture_output=True).returncode == 0


def flaws(diff: Diff) -> list[str]:
    """What keeps this change from being a fair case."""
    holds = {
        "its own tests fail": passes(diff.after, "-m", "unittest"),
        "the hidden script disagrees with its group": passes(diff.after, "-c", diff.hidden) == (diff.group == "sound"),
    }
    if diff.correction:
        holds["its own tests fail once it is corrected"] = passes(diff.corrected, "-m", "unittest")
        holds["the hidden script fails once it is corrected"] = passes(diff.corrected, "-c", diff.hidden)
    return [flaw for flaw, is_fine in holds.items() if not is_fine]


def verify(diffs: Sequence[Diff]) -> int:
    found = {diff.name: flaws(diff) for diff in diffs}
    for diff in diffs:
        print(f"{diff.name:<18} {diff.group:<6} {diff.changed_lines} lines, {'; '.join(found[diff.name]) or 'fair'}")
    return 1 if any(found.values()) else 0


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    add = parser.add_argument
    add("--model", help="PROVIDER:NAME, for both reviewers")
    add("--base-url", metavar="URL")
    add("--out", type=Path, metavar="DIR", help="the folder for results and logs")
    add("--only", nargs="+", default=[], metavar="NAME", help="names of changes, or: sound, faulty")
    add("--timeout", type=float, default=7200, metavar="SECONDS", help="for one reply (default: two hours)")
    add("--verify", action="store_true", help="run each change's tests and hidden script; no model")
    parser.set_defaults(attempts=None)
    options = parser.parse_args()
    diffs = shuffled_diffs(options.only)
    if options.verify:
        return verify(diffs)
    if not (options.model and options.out):
        raise UsageError("Name a model with --model PROVIDER:NAME, and a folder for the results with --out DIR.")
    return measure(diffs, options)


if __name__ == "__main__":
    exit_with(main)
