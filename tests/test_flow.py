"""The table of steps, the journal and stored values refuse what would otherwise fail later, and silently."""

import ast
import inspect
import sqlite3
import textwrap
from contextlib import closing
from dataclasses import replace

import pytest

from pilot.agents import FLOW, STEPS
from pilot.base.errors import PilotError, Refused
from pilot.context.journal import Journal
from pilot.context.session import Session
from pilot.engine.steps import Next
from pilot.project.project import writing
from pilot.schema.settings import Settings
from pilot.schema.state import Job, State
from tests.cli.conftest import model, pilot
from tests.release.records import FOLDER, unpack
from tests.support import calculator as calc

__all__ = ["model", "pilot"]
STATE = State(job=Job(kind="new"))


def named_next(function, seen):
    """The steps that this function, and those of the agents that it calls, can name in a `Next`."""
    function = inspect.unwrap(function)
    seen.add(function)
    for node in ast.walk(ast.parse(textwrap.dedent(inspect.getsource(function)))):
        if isinstance(node, ast.Call) and isinstance(node.func, ast.Name):
            called = inspect.unwrap(function.__globals__.get(node.func.id, print))
            if called is Next:
                yield from (each.value for each in ast.walk(node.args[0]) if isinstance(each, ast.Constant))
            elif inspect.isfunction(called) and called.__module__.startswith("pilot.agents") and called not in seen:
                yield from named_next(called, seen)


@pytest.mark.parametrize("name", STEPS)
def test_a_row_names_exactly_the_steps_that_its_code_can_go_on_to(name):
    assert set(named_next(STEPS[name].run, set())) == set(STEPS[name].leads_to.split())


def test_a_faulty_table_is_refused_when_it_is_made():
    with pytest.raises(ValueError, match="'chek', but has no such step"):
        replace(FLOW, steps={**STEPS, "judge_check": replace(STEPS["judge_check"], leads_to="chek")})
    with pytest.raises(ValueError, match="No step leads to 'audit'"):
        replace(FLOW, steps={**STEPS, "audit": STEPS["check"]})
    with pytest.raises(ValueError, match="its row does not name"):
        FLOW.following("plan", Next("commit", STATE))


def test_a_misspelt_field_is_an_error():
    with pytest.raises(TypeError, match="State has no field wihs"):
        STATE.but(wihs="")
    with pytest.raises(TypeError, match="Work has no field note"):
        STATE.working(note=())


def test_the_journal_records_failures_replays_a_refusal_and_tries_an_error_again(pilot):
    pilot.existing({"a.txt": "a\n"})
    pilot("init")
    tried = []

    def act(outcome):
        tried.append(outcome)
        if isinstance(outcome, Exception):
            raise outcome
        return outcome

    with writing(pilot.root) as project:
        session, step = Session(project, Settings(), None), project.record.history.head
        for second in (PilotError("The disk is away."), "It is back."):
            journal = Journal(session, step)
            with pytest.raises(Refused, match="Not that file"):
                journal.once("read", "first", lambda: act(Refused("Not that file.")), str)
            if isinstance(second, str):
                assert journal.once("read", "second", lambda second=second: act(second), str) == second
            else:
                with pytest.raises(PilotError):
                    journal.once("read", "second", lambda second=second: act(second), str)
                failures = pilot("show", step.id).event("step_details")["failures"]
                assert failures == ["read: Not that file.", "read: The disk is away."]
    assert list(map(str, tried)) == ["Not that file.", "The disk is away.", "It is back."]


def test_an_upgraded_record_gives_each_step_the_traits_of_the_table(pilot):
    unpack(FOLDER / "0001-forked.tar.xz", pilot.root)
    traits = {step["name"]: set(step["traits"]) for step in pilot("log").events("log") if step["name"] in STEPS}
    assert len(traits) > 12
    assert traits == {name: set(STEPS[name].traits) for name in traits}
    with closing(sqlite3.connect(pilot.root / ".pilot/pilot.db.format-0001.backup")) as backup:
        assert backup.execute("SELECT version_num FROM alembic_version").fetchall() == [("0001",)]


def test_a_users_template_applies_and_one_that_matches_none_gets_a_warning(pilot, model, private_settings):
    folder = private_settings / "config/pilot/prompts/developer"
    folder.mkdir(parents=True)
    (folder / "system.jinja").write_text("You are the Developer. Use tabs.")
    (folder / "sytem.jinja").write_text("Unused")
    model.say(calc.one_task())
    notes = pilot.new("--yes").notes
    assert "Use tabs." in model.prompts("Developer")[0]
    assert notes.count("matches no template") == 1
    assert "sytem.jinja matches no template, and is unused. Did you mean developer/system.jinja?" in notes
