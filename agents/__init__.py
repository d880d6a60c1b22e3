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

from pilot.steps import Role

from . import architect, backtracker, chat, developer, guide, hunk_reviewer, spec_writer, splitter, task_reviewer
from .debugger import diagnosis, trial
from .human import going_back, hunks, plan, spec, stuck, task
from .routine import agenda, checks, closing

TEAM = {
    "clarify": Role("Spec Writer", "reading the request", spec_writer.clarify),
    "answer": Role("You", "answering", spec.answer),
    "write_spec": Role("Spec Writer", "writing the spec", spec_writer.write_spec),
    "approve_spec": Role("You", "reviewing the spec", spec.approve_spec),
    "plan": Role("Architect", "planning", architect.plan),
    "approve_plan": Role("You", "reviewing the plan", plan.approve_plan),
    "start_task": Role("Pilot", "starting a task", agenda.start_task),
    "develop": Role("Developer", "writing code", developer.develop),
    "review_hunks": Role("Hunk Reviewer", "reading each hunk", hunk_reviewer.review_hunks),
    "check": Role("Pilot", "running the checks", checks.check),
    "judge_check": Role("Task Reviewer", "ruling on a check", task_reviewer.judge_check),
    "review_task": Role("Task Reviewer", "reviewing the task", task_reviewer.review_task),
    "approve_task": Role("You", "reviewing the task", task.approve_task),
    "commit": Role("Pilot", "committing", closing.commit),
    "finish": Role("Pilot", "summing up", closing.finish),
    # When a check fails.
    "diagnose": Role("Debugger", "looking for the cause", diagnosis.diagnose),
    "try_fix": Role("Debugger", "trying a fix", trial.try_fix),
    "backtrack": Role("Architect", "looking for a wrong turn", backtracker.backtrack),
    "reconsider": Role("You", "deciding again", going_back.reconsider),
    "stuck": Role("You", "deciding what to do", stuck.stuck),
    "give_up": Role("Pilot", "putting the files back", closing.give_up),
    # When the human says something.
    "split": Role("Spec Writer", "sorting your requests", splitter.split),
    "interview": Role("Spec Writer", "asking what you saw", splitter.interview),
    "answer_question": Role("Developer", "answering", guide.answer_question),
    # A turn of `chat`. Its edits go through review_hunks and commit too.
    "chat_turn": Role("You", "typing", chat.chat_turn),
    "chat_reply": Role("Developer", "working", chat.chat_reply),
    "chat_review": Role("You", "reviewing the changes", chat.chat_review),
    # The first steps of `change`, `fix` and `apply`.
    "baseline": Role("Pilot", "running the tests as they are", checks.baseline),
    "reproduce": Role("Pilot", "reproducing the failure", checks.reproduce),
    "apply_edits": Role("You", "choosing hunks", hunks.apply_reply),
}
