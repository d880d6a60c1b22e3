"""Measures the inspector's pages on a long record.

    python benchmarks/inspector.py [--steps N] [--dir DIR]

The record is made up, and written through Pilot's own store. Times are the CPU time of the real `pilot serve`.
"""

import argparse
import json
import random
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import httpx2
import psutil

from pilot.base.paths import record_file
from pilot.files.file import File
from pilot.files.hunks import hunks_of
from pilot.llm.messages import Message, Reply, Request, Usage
from pilot.project.project import reading, writing
from pilot.schema.events import Judged
from pilot.schema.plan import Decision, Task
from pilot.schema.state import Job, State, Verdict, Work
from pilot.store.record import Record
from pilot.store.tables import JobRow, Step

CHAIN = {
    "start_task": ("Pilot", 0),
    "develop": ("Developer", 4),
    "review_hunks": ("Hunk Reviewer", 1),
    "check": ("Pilot", 0),
    "diagnose": ("Debugger", 2),
    "try_fix": ("Debugger", 1),
    "review_task": ("Task Reviewer", 1),
    "commit": ("Pilot", 0),
}
"""The steps of each task: who takes them, and with how many model calls."""
FILES = 200
TASKS_A_BRANCH = 25
REPEATS = 7
WORDS = [f"word{number}" for number in range(5000)]


class Writer:
    def __init__(self, record: Record) -> None:
        self.record = record
        self.random = random.Random(0)
        self.tasks: list[Task] = []

    def write(self, steps: int) -> None:
        history, content = self.record.history, self.record.content
        self.record.add(JobRow(id=1, kind="new", text="A long build.", caps={}))
        files = {f"src/module{n}.py": content.put_file(File(b"# A module.\n" * 100)) for n in range(FILES)}
        tree, state = content.put_tree(files), content.put_state(State(job=Job(id=1, kind="new")))
        fields = {"state": state, "tree": tree, "base_tree": tree, "edited": []}
        step = history.add(Step(job_id=1, name="new", agent="You", status="done", **fields))
        main = history.add_branch("main", step)
        while step.id < steps:
            start, step = step, self.task(step, steps)
            if len(self.tasks) % TASKS_A_BRANCH == 0 and step.id + len(CHAIN) < steps:
                history.add_branch(f"attempt-{step.id}", step)
                step = start
        main.step_id = step.id
        history.set_fact("branch", main.name)

    def task(self, step: Step, last: int) -> Step:
        history, number = self.record.history, len(self.tasks) + 1
        self.tasks.append(Task(id=number, title=f"Feature {number}", details=self.text(20), status="done"))
        state = self.record.content.put_state(
            State(job=Job(id=1, kind="new"), tasks=self.tasks, work=Work(task=number))
        )
        for name, (agent, calls) in list(CHAIN.items())[: last - step.id]:
            step = history.child_of(step, name, agent)
            step.task, step.state, step.title = number, state, self.text(3)
            if name == "start_task":
                history.add_marker(f"task-{number}", step, "task", agent, Decision(topic="Task", chosen=step.title))
            if name == "review_hunks":
                self.edit(step, f"src/module{number % FILES}.py")
            self.converse(step, calls)
        return step

    def edit(self, step: Step, path: str) -> None:
        content, before = self.record.content, step.tree
        data = content.blob(content.tree(before)[path].blob) + "".join(f"{self.text(6)}\n" for _ in range(40)).encode()
        step.tree = step.base_tree = content.put_changed(before, {path: File(data)})
        verdicts = [
            Verdict(path=path, header=hunk.header, text=hunk.text, verdict="apply", reason=self.text(8), by=step.agent)
            for hunk in hunks_of(content.changes(before, step.tree)[0])
        ]
        self.record.effects.add_event(step, Judged(verdicts=verdicts))

    def converse(self, step: Step, calls: int) -> None:
        messages = [Message(role="system", text=f"You are the {step.agent}.")]
        for call in range(calls):
            messages.append(Message(role="user", text=self.text(200 if call else 800)))
            reply = Reply(message=Message(role="assistant", text=self.text(100)), stop="done")
            spent = {"usage": Usage(input=4000, output=300), "cost": 0.02, "seconds": 4}
            self.record.calls.add(step, step.agent, "made:up", Request(messages=messages), reply=reply, **spent)
            messages.append(reply.message)

    def text(self, words: int) -> str:
        return " ".join(self.random.choices(WORDS, k=words))


def pages(steps: int) -> dict[str, str]:
    middle = steps // 2 // len(CHAIN) * len(CHAIN) + 1
    return {
        "History, newest page": "",
        "History, oldest page": "?from=120",
        "A step with four calls": f"steps/{middle + 2}",
        "A step with a diff": f"steps/{middle + 3}",
        "Decisions": "decisions",
        "Cost, every task": "costs",
        "Search, a common word": "search?q=word42",
        "Search, no match": "search?q=nowhere",
        "Search, no match, not ASCII": "search?q=нигде",
        "A file": "files?path=src/module1.py",
        "Why, a line from the first task": "files?path=src/module1.py&line=101",
        "A call in the lab": "lab?call=4",
        "Asking whether anything is new": "pulse",
    }


def measure(root: Path, steps: int) -> None:
    command = [sys.executable, "-m", "pilot", "serve", "-C", str(root), "--json"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as server:
        try:
            url, process = json.loads(server.stdout.readline())["url"], psutil.Process(server.pid)
            print("| Page | CPU, ms | Elapsed, ms | Size, kB |\n|---|--:|--:|--:|")
            with httpx2.Client(base_url=url, trust_env=False, timeout=120) as client:
                for name, path in pages(steps).items():
                    size = len(client.get(path).raise_for_status().content)
                    before, elapsed = sum(process.cpu_times()[:2]), []
                    for _ in range(REPEATS):
                        began = time.perf_counter()
                        client.get(path)
                        elapsed.append(time.perf_counter() - began)
                    cpu = (sum(process.cpu_times()[:2]) - before) / REPEATS
                    print(
                        f"| {name} | {cpu * 1000:.0f} | {statistics.median(elapsed) * 1000:.0f} | {size / 1000:.0f} |"
                    )
        finally:
            server.terminate()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--steps", type=int, default=10_000)
    parser.add_argument("--dir", type=Path, help="Keep the record here, and use it again: writing it takes minutes.")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        root = options.dir or Path(folder)
        if not record_file(root).exists():
            with writing(root, create=True) as project, project.record.transaction():
                Writer(project.record).write(options.steps)
        with reading(root) as project:
            history, calls = project.record.history, project.record.calls.spent().calls
            steps, branches = history.head.id, len(history.branches())
        megabytes = record_file(root).stat().st_size / 1e6
        print(f"{steps:,} steps, {branches} branches, {calls:,} model calls, {megabytes:.0f} MB\n")
        measure(root, steps)


if __name__ == "__main__":
    main()
