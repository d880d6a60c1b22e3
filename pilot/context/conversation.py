"""A conversation with a model. It fits the window, and asks again until a reply can be used."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Generic, TypeVar

from pydantic import BaseModel

from pilot.base.errors import Refused
from pilot.base.templates import render
from pilot.base.text import clipped, one_line
from pilot.context.attachments import Attachments
from pilot.context.models import Models
from pilot.llm.decisions import parse_decision, schema_of
from pilot.llm.errors import ModelError, PromptTooLong
from pilot.llm.messages import Image, Message, Reply, Request, Schema
from pilot.llm.tokens import estimate_request
from pilot.schema.attachments import Attachment

T = TypeVar("T")
D = TypeVar("D", bound=BaseModel)

TRIES = 3
_CHARACTERS_PER_TOKEN = 3
_LEAST_BUDGET = 400
_FAULTS = {
    "length": "its reply met the token limit",
    "cut": "its reply broke off",
    "refused": "it declined the request",
    "invalid": "its reply broke the schema",
    "done": "its reply was empty",
}


class NoUsableReply(ModelError):
    pass


@dataclass(frozen=True)
class Fitted(Generic[T]):
    """A part of a prompt that can be made to fit a number of characters."""

    within: Callable[[int], T]


@dataclass(frozen=True)
class Prompt:
    """A template, with the system prompt of its folder.

    Providers cache what requests begin with. So a prompt with `shared` parts has the team's system prompt, then those
    parts, and only then its own role and job.
    """

    template: str
    values: dict[str, object] = field(default_factory=dict)
    system: str = "system"
    images: tuple[Image, ...] = ()
    shared: tuple[str, ...] = ()
    has_attachments: bool = True
    """Whether the model is shown what the user has attached."""

    def with_system(self, name: str) -> "Prompt":
        return replace(self, system=name)

    def without_attachments(self) -> "Prompt":
        return replace(self, has_attachments=False)

    def messages(self, budget: int) -> tuple[Message, ...]:
        values = {name: each.within(budget) if isinstance(each, Fitted) else each for name, each in self.values.items()}
        system = render(f"{self.template.rpartition('/')[0]}/{self.system}", **values)
        user = render(self.template, **values)
        if not self.shared:
            return Message(role="system", text=system), Message(role="user", text=user, images=self.images)
        parts = filter(None, (render(name, **values) for name in self.shared))
        return (
            Message(role="system", text=render("team/system", **values), ends_shared=True),
            *(Message(role="user", text=text, ends_shared=True) for text in parts),
            Message(role="user", text=f"# Your role\n{system}\n\n{user}", images=self.images),
        )


class Conversation:
    def __init__(self, models: Models, attachments: Attachments, prompt: Prompt, *, patient: bool = True) -> None:
        """A patient conversation gives a resumed build new tries. One whose failure is caught must not be patient."""
        self._models = models
        self._attachments = attachments
        self._prompt = prompt
        self._patient = patient
        self._whole_room = models.window - min(models.profile.output_tokens, models.window // 4)
        self._room = self._whole_room
        self._budget = min(models.context_tokens, self._room // 2) * _CHARACTERS_PER_TOKEN
        self.shown: list[Attachment] = []
        self._opening = self._opened()
        self._turns: list[Message] = []
        self._compacted: list[Message] = []
        self._arrived: Reply | PromptTooLong | None = None

    def _opened(self) -> tuple[Message, ...]:
        """Attachments change least often, so they come first. Those from the project are among its files."""
        self.shown = [each for each in self._attachments.all if each.path in self._attachments.paths]
        attached = self._attached()
        system, *rest = self._prompt.messages(self._budget)
        return system, *attached, *rest

    def _attached(self) -> list[Message]:
        """Those that this conversation has yet to be shown."""
        if not self._prompt.has_attachments or self._models.profile.name == "small":
            return []
        new = [each for each in self._attachments.all if each not in self.shown]
        self.shown += new
        return self._attachments.messages(new, self._budget // 3)

    def take_up(self, messages: Sequence[Message], shown: Sequence[Attachment]) -> None:
        """Go on from an earlier conversation. The prompt then serves only if that has to be compacted."""
        first_reply = next((place for place, each in enumerate(messages) if each.role == "assistant"), len(messages))
        self._opening, self._turns = tuple(messages[:first_reply]), list(messages[first_reply:])
        self.shown = list(shown)
        self._turns += self._attached()

    @property
    def is_shared(self) -> bool:
        return bool(self._prompt.shared)

    def has_room_for(self, tools: Sequence[Schema]) -> bool:
        """Whether they take no more than a quarter of what a request may hold."""
        return estimate_request(Request(messages=(), tools=tuple(tools))) <= self._whole_room // 4

    def add(self, message: Message) -> None:
        self._turns.append(message)

    def tell(self, template: str, **values: object) -> None:
        self.add(Message(role="user", text=render(template, **values)))

    def decide(self, kind: type[D], check: Callable[[D], object] = lambda _: None) -> D:
        """A typed decision. `check` raises Refused for one that fits the schema and still will not do."""

        def read(message: Message) -> D:
            decision = parse_decision(message.text, kind)
            check(decision)
            return decision

        return self.until(read, decision=schema_of(kind))

    def turn(self, tools: Sequence[Schema], *, goes_on: bool = False) -> Message:
        return self.until(lambda message: message, tools=tuple(tools), goes_on=goes_on)

    def until(self, read: Callable[[Message], T], tries: int = TRIES, **options: Any) -> T:
        failures, fault = 0, ""
        while failures < tries:
            live_before = self._models.live_calls
            message, stop = self._send(options)
            if stop == "done" and (message.text.strip() or message.tool_calls):
                self.add(message)
                try:
                    return read(message)
                except Refused as refusal:
                    fault = one_line(str(refusal), 200)
                    if self._turns[-1] is message:
                        self.tell("conversation/refused", reason=str(refusal))
            else:
                fault = _FAULTS[stop]
                if stop == "length":
                    options["overruns"] = options.get("overruns", 0) + 1
                if stop != "cut":
                    self.tell("conversation/unusable", stop=stop)
            failures += self._models.live_calls > live_before or not self._patient
        raise NoUsableReply(
            f"The model gave no usable reply in {tries} tries ({fault.rstrip('.')}). "
            "Run `pilot resume` to ask again, or add --model to try another."
        )

    @staticmethod
    def open_together(conversations: Sequence["Conversation"], tools: Sequence[Schema]) -> None:
        """Send the first request of each at once. Each then goes on from its reply."""
        requests = [each._request({"tools": tuple(tools)}) for each in conversations]
        for each, reply in zip(conversations, conversations[0]._models.call(requests), strict=True):
            each._arrived = reply

    def _send(self, options: dict[str, Any]) -> tuple[Message, str]:
        while True:
            request = self._request(options)
            reply, self._arrived = self._arrived or self._models.call([request])[0], None
            if isinstance(reply, Reply):
                self._attachments.name_the_unseen()
                return reply.message, reply.stop
            size = estimate_request(request)
            self._room = min(size, reply.allowed_tokens or size) * 3 // 4

    def _request(self, options: dict[str, Any]) -> Request:
        options = {"max_output_tokens": self._models.profile.output_tokens, **options}
        self._turns += self._attached()
        while True:
            request = Request(messages=(*self._opening, *self._turns), **options)
            if (size := estimate_request(request)) <= self._room:
                return request
            self._shrink(size)

    def _shrink(self, size: int) -> None:
        """Start a new, smaller conversation: the opening as things stand now, and a log of what was done since."""
        if not self._turns:
            self._budget //= 2
        if self._budget < _LEAST_BUDGET:
            raise ModelError(
                f"Even at its shortest, this prompt needs about {size:,} tokens, and the model takes {self._room:,}. "
                "Use a model with a larger window (or set `window`), then run `pilot resume`."
            )
        self._compacted += self._turns
        self._turns = []
        *beginning, user = self._opened()
        if self._compacted:
            log = clipped("\n".join(map(_log_line, self._compacted)), self._budget // 3)
            latest = clipped("\n\n".join(_since_last_reply(self._compacted)), self._budget // 2)
            text = render("conversation/compacted", opening=user.text, log=log, latest=latest)
            user = user.model_copy(update={"text": text})
        self._opening = *beginning, user


def _log_line(message: Message) -> str:
    calls = "".join(f"\n  {call.name} {one_line(call.arguments, 100)}" for call in message.tool_calls)
    speaker = {"assistant": "You", "tool": "  Result"}.get(message.role, "You were told")
    return f"{speaker}: {one_line(message.text, 100 if message.role == 'tool' else 400)}{calls}"


def _since_last_reply(messages: Sequence[Message]) -> list[str]:
    last = max((index for index, message in enumerate(messages) if message.role == "assistant"), default=-1)
    return [message.text for message in messages[last + 1 :]]
