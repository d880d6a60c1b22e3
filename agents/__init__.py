"""The whole team: every step, who takes it, and what they are doing. The names are a stored format.

clarify → answer → write_spec → approve_spec → plan → approve_plan
for each task:
    start_task → develop → review_hunks → check → review_task → approve_task → commit
                                ↑           ↓ fails                  ↓ feedback
                                └─ try_fix ← diagnose               split
                                            ↓ out of ideas
                                        backtrack → stuck
finish
"""

from pilot.engine.steps import StepKind

from . import architect, backtracker, chat, developer, guide, hunk_reviewer, spec_writer, splitter, task_reviewer
from .debugger import diagnosis, trial
from .human import hunks, markers, plan, spec, stuck, task
from .routine import agenda, checks, endings

TEAM = {
    "clarify": StepKind("Spec Writer", "reading the request", spec_writer.clarify),
    "answer": StepKind("You", "answering", spec.answer),
    "write_spec": StepKind("Spec Writer", "writing the spec", spec_writer.write_spec),
    "approve_spec": StepKind("You", "reviewing the spec", spec.approve_spec),
    "plan": StepKind("Architect", "planning", architect.plan),
    "approve_plan": StepKind("You", "reviewing the plan", plan.approve_plan),
    "start_task": StepKind("Pilot", "starting a task", agenda.start_task),
    "develop": StepKind("Developer", "writing code", developer.develop),
    "review_hunks": StepKind("Hunk Reviewer", "reading each hunk", hunk_reviewer.review_hunks),
    "check": StepKind("Pilot", "running the checks", checks.check),
    "judge_check": StepKind("Task Reviewer", "ruling on a check", task_reviewer.judge_check),
    "review_task": StepKind("Task Reviewer", "reviewing the task", task_reviewer.review_task),
    "approve_task": StepKind("You", "reviewing the task", task.approve_task),
    "commit": StepKind("Pilot", "committing", endings.commit),
    "finish": StepKind("Pilot", "summing up", endings.finish),
    # When a check fails.
    "diagnose": StepKind("Debugger", "looking for the cause", diagnosis.diagnose),
    "try_fix": StepKind("Debugger", "trying a fix", trial.try_fix),
    "backtrack": StepKind("Architect", "looking for a wrong turn", backtracker.backtrack),
    "reconsider": StepKind("You", "deciding again", markers.reconsider),
    "stuck": StepKind("You", "deciding what to do", stuck.stuck),
    "give_up": StepKind("Pilot", "putting the files back", endings.give_up),
    # When the human says something.
    "split": StepKind("Spec Writer", "sorting your requests", splitter.split),
    "interview": StepKind("Spec Writer", "asking what you saw", splitter.interview),
    "answer_question": StepKind("Developer", "answering", guide.answer_question),
    # A turn of `chat`. Its edits go through review_hunks and commit too.
    "chat_turn": StepKind("You", "typing", chat.chat_turn),
    "chat_reply": StepKind("Developer", "working", chat.chat_reply),
    "chat_review": StepKind("You", "reviewing the changes", chat.chat_review),
    # The first steps of `change`, `fix` and `apply`.
    "baseline": StepKind("Pilot", "running the tests as they are", checks.baseline),
    "reproduce": StepKind("Pilot", "reproducing the failure", checks.reproduce),
    "apply_edits": StepKind("You", "choosing hunks", hunks.apply_reply),
}
