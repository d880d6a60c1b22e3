"""All that a small model does differently. It gets no tools, writes no plan, and its reviews decide nothing."""

from collections.abc import Callable, Sequence
from functools import wraps
from typing import ParamSpec, TypeVar, cast

from pilot.base.errors import Refused
from pilot.context.context import Context
from pilot.context.conversation import Conversation
from pilot.engine.steps import Next
from pilot.files.file import Change
from pilot.files.hunks import Hunk, unified
from pilot.schema.spec import Unclear
from pilot.schema.state import Fix, State, UserRequest, Verdict
from pilot.tools.tool import ToolContext

from ..errors import OutOfIdeas
from ..verdicts import Assessment, verdict_on
from .plan import one_file_plan
from .review import opinion
from .samples import contradiction, first_sample, sample
from .spec import specify_literally, with_examples_from

P = ParamSpec("P")
T = TypeVar("T")
_SAMPLES = 24


def unless_small(instead: Callable[..., object]) -> Callable[[Callable[P, T]], Callable[P, T]]:
    """Marks a part of a role's work. With a small model, `instead` is called with the same arguments."""

    def decorate(usual: Callable[P, T]) -> Callable[P, T]:
        @wraps(usual)
        def either(*arguments: P.args, **options: P.kwargs) -> T:
            given = next(each for each in arguments if isinstance(each, Context | ToolContext))
            profile = (given if isinstance(given, Context) else given.context).profile
            return cast(T, (instead if profile.name == "small" else usual)(*arguments, **options))

        return either

    return decorate


class SmallStrategy:
    spec = staticmethod(specify_literally)
    plan = staticmethod(one_file_plan)
    implement = staticmethod(first_sample)
    take_in = staticmethod(with_examples_from)

    def clarify(self, state: State, context: Context) -> Next:
        return Next("write_spec", state)

    def questions(self, state: State, context: Context) -> tuple[Unclear, ...]:
        return ()

    def requests(self, state: State, context: Context) -> tuple[list[UserRequest], None]:
        text, task = " ".join([state.wish, *state.amendments]), state.work.task
        kind = "bug" if state.work.stuck else "change"
        return [UserRequest(id=state.next_request_id, kind=kind, text=text, replans=not task, task=task)], None

    def hunk_verdicts(self, state: State, context: Context, hunks: Sequence[Hunk]) -> dict[Hunk, Verdict]:
        return {hunk: verdict_on(hunk, "apply", opinion(state, context, hunk.text), context.agent) for hunk in hunks}

    def assessment(self, state: State, context: Context, changes: Sequence[Change]) -> Assessment:
        code = [change for change in changes if change.path not in ("README.md", ".gitignore")]
        return Assessment(assessment=opinion(state, context, unified(code)), objections=())

    def can_test(self, context: Context) -> bool:
        return False

    def rework_rounds(self, context: Context) -> int:
        return 0

    def readme_obstacle(self, state: State, context: Context) -> str:
        return "A small model does not write the README, and could not mend it."

    def attempts(self, context: Context) -> int:
        """Samples are cheap, so it gets more of them unless the user has set a number."""
        settings = context.settings
        return settings.fix_attempts if "fix_attempts" in settings.model_fields_set else _SAMPLES

    def next_fix(self, agent: ToolContext, fixes: Sequence[Fix]) -> Fix:
        if why := contradiction(agent.state):
            raise OutOfIdeas(why)
        assert agent.state.work.debugging
        memory, episode = agent.context.memory, agent.state.work.debugging.episode
        memory.add_fixes(episode, [Fix(kind="sample", title=f"Sample {len(fixes) + 1}")])
        return memory.fixes(episode)[-1]

    def write_fix(self, agent: ToolContext, fix: Fix, attempt: int) -> Fix:
        try:
            sample(agent.state, agent.context, agent.draft, attempt)
        except Refused as refusal:
            return fix.but(outcome="dropped", result=str(refusal))
        return fix

    def backtrack(self, state: State, context: Context) -> Next:
        return Next("stuck", state)

    def answer(self, agent: ToolContext, conversation: Conversation) -> str:
        return conversation.until(lambda message: message.text)

    def chat_reply(self, agent: ToolContext, conversation: Conversation) -> tuple[str, str]:
        state = agent.state
        if state.chat.read_only or state.task.details.endswith(("?", "？")):
            return self.answer(agent, conversation), agent.context.models.exchange
        sample(state, agent.context, agent.draft, attempt=0)
        return "The model wrote nothing that could be used." if agent.draft.is_empty else "", state.chat.exchange


SMALL = SmallStrategy()
