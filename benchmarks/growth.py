"""Measures Pilot and mini-swe-agent on projects that grow through six requests.

    python benchmarks/growth.py --model PROVIDER:NAME [--base-url URL] [--only PROJECT] [--agent pilot|mini]

OUT/PROJECT/AGENT/N keeps the app after request N, the agent's logs, and result.json with each hidden test that failed.
The same command goes on after an interruption: it skips the requests that have a result, and starts the next afresh.
The folder growth/ holds the model-written requests and hidden tests. It is data, and no package.
"""

import argparse
import re
import signal
import sys
from collections.abc import Sequence
from pathlib import Path

from filelock import FileLock, Timeout
from growth_agents import Attempt, Mini, Pilot, benchmarks_cache
from growth_grading import Project, copy_app, failures, shell_in
from harness import NoTrial, exit_with, load_cases, workplace

from pilot.base.errors import UsageError
from pilot.shell.cleanup import remove_tree

AGENTS = {"pilot": Pilot, "mini": Mini}
HEADINGS = ("Request", "Finished unattended", "Calls", "Tokens in", "Of those, cached", "Tokens out", "Hidden tests")


class Result(Attempt):
    model: str
    tests: int = 0
    """0 until the app has been graded."""
    failures: dict[str, str] = {}

    @property
    def passed(self) -> int:
        return self.tests - len(self.failures)


class Run:
    """One agent's way through one project."""

    def __init__(self, project: Project, agent: str, options: argparse.Namespace) -> None:
        self._project, self._agent, self._options = project, agent, options
        self._folder = options.out / project.name / agent
        self._numbers = range(1, len(project.requests) + 1)

    def complete(self) -> None:
        self._folder.mkdir(parents=True, exist_ok=True)
        try:
            with FileLock(self._folder / "lock", timeout=0):
                results = self._results()
        except Timeout:
            raise UsageError(f"Another run is using {self._folder}. Wait for it, or name another --out.") from None
        print(self._table(results), flush=True)

    def _results(self) -> list[Result]:
        if self._options.again:
            self._forget_from(self._options.again)
        results = []
        for number in self._numbers[: self._options.until]:
            result = self._stored(number) or self._attempted(number)
            if not result.tests or self._options.regrade:
                result = self._graded(number, result)
            print(f"{self._title(number)}: {result.passed} of {result.tests} hidden tests", file=sys.stderr, flush=True)
            results.append(result)
        return results

    def _attempted(self, number: int) -> Result:
        agent = AGENTS[self._agent](self._options)
        print(f"{self._title(number)}: working", file=sys.stderr, flush=True)
        # Every request is worked on at one path, from what the one before left, whatever an interruption did to it.
        work = self._folder / "work"
        self._forget_from(number)
        remove_tree(str(work))
        if number == 1:
            (work / "app").mkdir(parents=True)
        else:
            copy_app(self._app(number - 1), work / "app")
        text = self._project.requests[number - 1].text.strip()
        text += f"\n\n{self._options.also}" if number == 1 and self._options.also else ""
        try:
            attempt = agent.attempt(text, work / "app", is_first=number == 1)
        except NoTrial as reason:
            # At first this is a wrong key or address. Later the agent may have refused to go on, which counts.
            if number == 1:
                raise NoTrial(f"{reason} The logs are in {work}.") from None
            attempt = Attempt(finished=False, note=str(reason))
        work.rename(self._folder / str(number))
        return self._store(number, Result(model=self._options.model, **dict(attempt)))

    def _graded(self, number: int, result: Result) -> Result:
        tests = [test for test in self._project.tests() if test.holds_after(number)]
        failed = failures(self._project.entry, {each: self._app(each) for each in self._numbers[:number]}, tests)
        return self._store(number, result.but(tests=len(tests), failures=failed))

    def _stored(self, number: int) -> Result | None:
        file = self._folder / str(number) / "result.json"
        result = Result.model_validate_json(file.read_bytes()) if file.exists() else None
        if result and result.model != self._options.model:
            raise UsageError(f"{self._folder} holds a run of {result.model}. Name that --model, or another --out.")
        return result

    def _store(self, number: int, result: Result) -> Result:
        draft = self._folder / str(number) / "result.draft"
        draft.write_text(result.model_dump_json(indent=2), "utf-8")
        draft.replace(draft.with_suffix(".json"))
        return result

    def _forget_from(self, number: int) -> None:
        for later in reversed(self._numbers[number - 1 :]):
            remove_tree(str(self._folder / str(later)))

    def _app(self, number: int) -> Path:
        return self._folder / str(number) / "app"

    def _title(self, number: int) -> str:
        return f"{self._project.name}, {self._agent}, request {number}"

    def _table(self, results: Sequence[Result]) -> str:
        rows = [HEADINGS, ["---"] * len(HEADINGS)]
        notes = []
        for number, (request, result) in enumerate(zip(self._project.requests, results, strict=False), 1):
            rows.append([f"{number} ({request.kind})", "yes" if result.finished else "no", *_figures([result])])
            notes += [f"Request {number}: {result.note}"] if result.note else []
        rows.append(["In all", f"{sum(each.finished for each in results)} of {len(results)}", *_figures(results)])
        title = f"\n{self._project.name} by {self._agent} with {self._options.model}; kept in {self._folder}\n"
        return "\n".join([title, *(f"| {' | '.join(row)} |" for row in rows), "", *notes])


def _figures(results: Sequence[Result]) -> list[str]:
    names = ("calls", "input_tokens", "cached_tokens", "output_tokens")
    spent = [f"{sum(getattr(each.spent, name) for each in results):,}" for name in names]
    return [*spent, f"{sum(each.passed for each in results)} of {sum(each.tests for each in results)}"]


def check_tests_are_hidden(projects: Sequence[Project], options: argparse.Namespace) -> None:
    """The sandbox shows a command the system's folders, and the repository that it works in."""
    options.out.mkdir(parents=True, exist_ok=True)
    with workplace() as root:
        root.mkdir()
        shell = shell_in(root)
        can_read = any(shell.run(["cat", str(project.tests_file)], timeout=30).ok for project in projects)
    if repository := next((each for each in (options.out, *options.out.parents) if (each / ".git").exists()), None):
        raise UsageError(f"Agents could read all of the repository {repository}. Name an --out that is outside it.")
    if shell.sandbox.kind == "bubblewrap" and can_read:
        raise UsageError("Agents could read the hidden tests here. Move Pilot's checkout to your home folder.")
    if shell.sandbox.kind != "bubblewrap":
        open_to = "Both agents" if can_read else "mini-swe-agent"
        print(f"{open_to} can read the hidden tests and your files, as {shell.sandbox.shortfall}.", file=sys.stderr)


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    add = parser.add_argument
    request_number = {"type": int, "choices": range(1, 7), "metavar": "N"}
    add("--model", help="PROVIDER:NAME, for both agents")
    add("--base-url", metavar="URL")
    add("--only", nargs="+", default=[], metavar="PROJECT", help="names, or: service, tool")
    add("--agent", nargs="+", choices=AGENTS, default=list(AGENTS), help="default: both")
    add("--out", type=Path, metavar="DIR", help="default: ~/.cache/pilot-benchmarks/growth/MODEL")
    add("--also", default="", metavar="TEXT", help="a wish to add to the first request")
    add("--until", **request_number, help="stop after request N")
    add("--again", **request_number, help="delete what is kept of request N and later ones, and do them again")
    add("--regrade", action="store_true", help="run the hidden tests again on the kept apps")
    add("--timeout", type=float, default=6 * 3600, metavar="SECONDS", help="for one request (default: six hours)")
    add("--list", action="store_true", help="show the projects, and how many hidden tests hold after each request")
    parser.set_defaults(attempts=None)
    return parser.parse_args()


def main() -> int:
    options = parse_options()
    projects = sorted(load_cases("growth", Project, options.only), key=lambda project: project.group)
    if options.list:
        for project in projects:
            tests = project.tests()
            print(f"{project.name} ({project.group}), {len(tests)} hidden tests")
            for number, request in enumerate(project.requests, 1):
                print(f"  {number} {request.kind:<9} {sum(test.holds_after(number) for test in tests):>3}")
        return 0
    if not options.model:
        raise UsageError("Name a model with --model PROVIDER:NAME.")
    options.out = (options.out or benchmarks_cache() / "growth" / re.sub(r"[^\w.-]", "-", options.model)).resolve()
    check_tests_are_hidden(projects, options)
    # So that the agent is stopped too, even from a background job, whose children would ignore SIGINT.
    for stop in (signal.SIGINT, signal.SIGTERM):
        signal.signal(stop, signal.default_int_handler)
    for project in projects:
        for agent in options.agent:
            Run(project, agent, options).complete()
    return 0


if __name__ == "__main__":
    exit_with(main)
