"""The table of steps: who takes each, and which may follow it. The names are a stored format.

docs/architecture.md has a picture of it.
"""

from pilot.engine.steps import Flow, StepKind
from pilot.schema.steps import Trait

from . import (
    architect,
    backtracker,
    chat,
    commit_message,
    developer,
    disputes,
    guide,
    hunk_reviewer,
    inspection,
    spec_writer,
    splitter,
    task_reviewer,
    tester,
)
from .debugger import diagnosis, trial
from .human import hunks, markers, message, plan, postponed, spec, stuck, task
from .revision import approval, carrying, opening, rebuilding, replanning
from .routine import agenda, checks, endings, readme_trial
from .spec_changes import Written
from .verdicts import Assessment

# Where `agenda.onward` may lead.
ONWARD = "start_task carry finish approve_task stuck chat_turn answer_question check clarify interview develop"
PASSIVE = (Trait.PASSIVE,)
ADMITS = (Trait.ROUTINE, Trait.ADMITS)
DRAFTS = (Trait.ROUTINE, Trait.DRAFTS)

STEPS = {
    "clarify": StepKind(
        "Spec Writer", "reading the request", spec_writer.clarify, "answer write_spec approve_spec plan"
    ),
    "answer": StepKind("You", "answering", spec.answer, "answer write_spec", (Trait.ASKS,)),
    "write_spec": StepKind("Spec Writer", "writing the spec", spec_writer.write_spec, "approve_spec plan"),
    "approve_spec": StepKind("You", "reviewing the spec", spec.approve_spec, "plan write_spec approve_spec"),
    "plan": StepKind("Architect", "planning", architect.plan, "approve_plan write_spec", ()),
    "approve_plan": StepKind(
        "You", "reviewing the plan", plan.approve_plan, f"write_spec approve_plan reopen {ONWARD}"
    ),
    "start_task": StepKind("Pilot", "starting a task", agenda.start_task, "develop interview", (Trait.STARTS_UNIT,)),
    "develop": StepKind("Developer", "writing code", developer.develop, "review_hunks check", DRAFTS),
    "review_hunks": StepKind("Hunk Reviewer", "reading each hunk", hunk_reviewer.review_hunks, "check develop", ADMITS),
    "check": StepKind(
        "Pilot",
        "running the checks",
        checks.check,
        "review_task approve_task develop test_app diagnose stuck judge_check chat_review split",
    ),
    "judge_check": StepKind("Task Reviewer", "ruling on a check", disputes.judge_check, "check"),
    "test_app": StepKind("Tester", "using the app", tester.test_app, "develop review_task split"),
    "review_task": StepKind(
        "Task Reviewer", "reviewing the task", task_reviewer.review_task, "approve_task develop split"
    ),
    "approve_task": StepKind("You", "reviewing the task", task.approve_task, f"commit split give_up {ONWARD}"),
    "commit": StepKind(
        "Pilot", "committing", endings.commit, f"diagnose reword approve_message {ONWARD}", (Trait.COMMITS,)
    ),
    "reword": StepKind("Task Reviewer", "rewording the commit message", commit_message.reword, "approve_message"),
    "approve_message": StepKind("You", "reviewing the commit message", message.approve_message, "commit"),
    "finish": StepKind("Pilot", "summing up", endings.finish, "split start_task try_readme offer_again", ()),
    "try_readme": StepKind("Pilot", "trying the README", readme_trial.try_readme, "finish start_task", ()),
    # When a check fails.
    "diagnose": StepKind(
        "Debugger", "looking for the cause", diagnosis.diagnose, "try_fix diagnose check backtrack stuck split"
    ),
    "try_fix": StepKind(
        "Debugger", "trying a fix", trial.try_fix, "review_hunks diagnose check backtrack stuck split", DRAFTS
    ),
    "backtrack": StepKind("Architect", "looking for a wrong turn", backtracker.backtrack, "stuck reopen", ()),
    "reconsider": StepKind("You", "deciding again", markers.reconsider, "answer write_spec plan try_fix", ()),
    "stuck": StepKind("You", "deciding what to do", stuck.stuck, f"try_fix split give_up {ONWARD}", ()),
    "give_up": StepKind("Pilot", "putting the files back", endings.give_up, "", ()),
    # When an old decision is taken differently.
    "reopen": StepKind(
        "You", "deciding again", opening.reopen, "revise_spec revise_plan approve_revision", (Trait.ROUTINE, *PASSIVE)
    ),
    "revise_spec": StepKind("Spec Writer", "revising the spec", opening.revise_spec, "revise_plan", PASSIVE),
    "revise_plan": StepKind("Architect", "seeing what follows", replanning.revise_plan, "approve_revision", PASSIVE),
    "approve_revision": StepKind(
        "You",
        "reviewing the revision",
        approval.approve_revision,
        "approve_revision reopen approve_plan stuck",
        PASSIVE,
    ),
    "rebuild": StepKind("Pilot", "setting out again", rebuilding.rebuild, f"reconsider {ONWARD}", (Trait.REVISES,)),
    "carry": StepKind(
        "Pilot",
        "carrying a task over",
        carrying.carry,
        "commit develop review_hunks check",
        (Trait.STARTS_UNIT, Trait.REVISES),
    ),
    "offer_again": StepKind("You", "choosing requests", postponed.offer_again, "split finish"),
    # When the human says something.
    "split": StepKind(
        "Spec Writer", "sorting your requests", splitter.split, f"split answer write_spec approve_spec plan {ONWARD}"
    ),
    "interview": StepKind("Spec Writer", "asking what you saw", splitter.interview, "check approve_task"),
    "answer_question": StepKind("Developer", "answering", guide.answer_question, ONWARD, PASSIVE),
    # A turn of `chat`. Its edits go through review_hunks and commit too.
    "chat_turn": StepKind("You", "typing", chat.chat_turn, "chat_reply", (Trait.STARTS_UNIT,)),
    "chat_reply": StepKind("Developer", "working", chat.chat_reply, "review_hunks chat_turn", DRAFTS),
    "chat_review": StepKind("You", "reviewing the changes", chat.chat_review, "commit chat_turn check develop split"),
    "end_turn": StepKind("Pilot", "ending the turn", chat.end_turn, "chat_turn"),
    # The first steps of `change`, `test`, `fix` and `apply`.
    "baseline": StepKind("Pilot", "running the tests as they are", checks.baseline, "split inspect_app"),
    "inspect_app": StepKind("Tester", "using the app", inspection.inspect_app, "split start_task", ()),
    "reproduce": StepKind("Pilot", "reproducing the failure", checks.reproduce, "diagnose"),
    "apply_edits": StepKind("You", "choosing hunks", hunks.apply_reply, "", (Trait.APPLIES,)),
}

OUTCOMES = (splitter.Singles, Written, architect.Blueprint, hunk_reviewer.Rulings, Assessment, disputes.CheckRuling)
FLOW = Flow(
    STEPS,
    entrances={
        "new": "clarify",
        "init": None,
        "change": "baseline",
        "fix": "reproduce",
        "test": "baseline",
        "apply": "apply_edits",
        "chat": "chat_turn",
        "ask": "answer_question",
        "revise": "reopen",
    },
    reopening="reconsider",
    rebuilding="rebuild",
    giving_up="give_up",
    ending_turn="end_turn",
    team_tools=(*(each.schema for each in developer.TOOLS), *(each.tool_schema() for each in OUTCOMES)),
)
