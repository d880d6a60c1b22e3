"""Shows what a move through history would change, and makes it once the user agrees."""

from collections.abc import Callable

from pilot.base.errors import PilotError, UsageError
from pilot.base.text import one_line, well_formed
from pilot.context.session import Session
from pilot.engine.steps import Flow
from pilot.engine.user import User
from pilot.project.project import Project, checkout_at, checkout_in_words
from pilot.schema.events import FileFate, MovePreview
from pilot.schema.questions import Option, Question, choose
from pilot.store.tables import Move
from pilot.timeline.moves import moves
from pilot.timeline.moves.plan import MovePlan
from pilot.timeline.snapshot import record_present

_MOST_OFFERED = 20


def move(
    user: User, session: Session, flow: Flow, kind: str, target: str | None, plan_in: Callable[[Project], MovePlan]
) -> Move | None:
    made = moves.finish_interrupted(session)
    # Whoever repeats the command that was interrupted wants that move finished, and no second one.
    if made and _is_asked_for(session.project, made, kind, target):
        moves.require_commit(made)
        return made
    if (plan := _agreed_plan(user, session, plan_in)) is None:
        return None
    moves.finish(session, made := moves.begin(session, plan, flow.reopening))
    moves.require_commit(made)
    return made


def _is_asked_for(project: Project, made: Move, kind: str, target: str | None) -> bool:
    return made.kind == kind and (target is None or project.record.history.step(made.to_id).title == f"to {target}")


def _agreed_plan(user: User, session: Session, plan_in: Callable[[Project], MovePlan]) -> MovePlan | None:
    project = session.project
    while True:
        origin = record_present(project, session.frontend)
        plan = plan_in(project)
        user.frontend.show(_preview(project, plan))
        text = f"{plan.kind.capitalize()} {plan.title}?"
        question = choose(text, takes_text=False, yes="Yes", no="No")
        if plan.is_on_another_git_branch and (plan.changes or plan.commits):
            then = checkout_in_words(checkout_at(plan.target))
            warning = f"That was on {then}, and now {origin.git_branch or 'none'} is out."
            if user.assume_yes:
                raise PilotError(f"Nothing was changed. {warning} Check it out again, or leave out --yes.")
            question = question.but(text=f"{warning} {text}", recommended="no")
        if user.ask(question).choice != "yes":
            return None
        # The user may have saved a file while they read the preview.
        if user.assume_yes or record_present(project, session.frontend).id == origin.id:
            return plan


def pick_target(user: User, project: Project) -> str:
    history = project.record.history
    line = {step.id for step in history.line(history.head)}
    markers = [marker for marker in reversed(history.markers()) if marker.step_id in line][:_MOST_OFFERED]
    if not markers or user.assume_yes:
        raise UsageError("Name a step, a marker or a branch to go back to. `pilot log` lists them.")
    options = tuple(Option(id=each.name, label=one_line(f"{each.name}  {each.chosen}")) for each in markers)
    answer = user.ask(Question(text="Go back to where?", options=options, recommended=options[0].id))
    return answer.choice or answer.text


def _preview(project: Project, plan: MovePlan) -> MovePreview:
    scan = project.worktree.last_scan
    left_out = [path for path in scan.left_out if path not in (".git/", ".pilot/")]
    return MovePreview(
        kind=plan.kind,
        step=plan.target.id,
        after=one_line(": ".join(filter(None, [plan.target.agent, plan.target.title]))),
        files=tuple(
            FileFate(
                path=well_formed(each.path),
                action="delete" if not each.after else "change" if each.before else "create",
            )
            for each in plan.changes
        ),
        commits=plan.in_git.commits,
        replaces=plan.in_git.replaces.commit if plan.in_git.replaces else None,
        requests=plan.state.postponed if plan.state else (),
        kept=tuple(map(well_formed, plan.kept)),
        left_behind=tuple(map(well_formed, plan.left_behind)),
        not_restored=tuple(sorted(map(well_formed, {*left_out, *scan.secret, *plan.untouched}))),
    )
