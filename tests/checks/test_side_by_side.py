import threading
from contextlib import closing
from dataclasses import replace

import pytest

from pilot.checks.runner import Checker
from pilot.copies.copies import Copies
from pilot.copies.source import Source
from pilot.schema.checks import ShellCheck, Stack
from pilot.schema.examples import CommandExample, CommandRun, Fixture
from tests.checks.conftest import check_of
from tests.shell.support import Sleep, eventually

SCRIPTS = Stack(run="sh script.sh")


def example(name, script):
    how = CommandExample(
        runs=(CommandRun(args=(), match="exact", output=name),),
        files=(Fixture(path="script.sh", text=f"{script}\ncat name"), Fixture(path="name", text=name)),
    )
    return check_of(how).but(id=name)


def test_examples_run_together_and_report_in_order_while_a_command_runs_alone(project):
    project.write({"a": ""})
    source, readers = Source.of_folder(project.root), set()
    watched = replace(source, read=lambda entry: readers.add(threading.current_thread()) or source.read(entry))
    checks = [
        example("first", "until test -e ~/third; do sleep 0.01; done; sleep 0.2; touch ~/first"),
        example("second", ""),
        example("third", "touch ~/third"),
        check_of(ShellCheck(command="test -e ~/first -a ! -e name")).but(id="alone"),
    ]
    with Checker(Copies(project.shell()), watched, SCRIPTS, timeout=30, keep_image=project.keep_image) as checker:
        results = [(result.check, result.status) for result in checker.run_all(checks, workers=2)]
    assert results == [(check.id, "passed") for check in checks]
    assert readers == {threading.current_thread()}


def test_giving_up_stops_the_examples_that_still_run(project):
    sleep = Sleep()
    checks = [example("quick", ""), example("slow", str(sleep))]
    with project.checker(SCRIPTS, timeout=600) as checker, closing(checker.run_all(checks, workers=2)) as results:
        assert next(results).status == "passed"
        eventually(sleep.count)
    assert not sleep.count()


def test_a_suite_has_the_apps_data_and_cannot_change_it(project):
    project.write({".gitignore": "app.db\n", "app.db": "rows"})
    command = ShellCheck(command="grep rows app.db && echo > app.db && touch litter")
    before = project.contents()
    assert project.run(command, Stack(data_paths=("app.db",))).status == "passed"
    assert project.contents() == before


@pytest.mark.parametrize(("ending", "left"), [("true", "new"), ("false", "old")])
def test_only_an_install_that_succeeds_replaces_the_dependencies(project, ending, left):
    project.write({"node_modules/old": ""})
    project.checker(Stack(install=f"mv node_modules/old node_modules/new; {ending}")).install()
    assert project.paths() == [f"node_modules/{left}"]
