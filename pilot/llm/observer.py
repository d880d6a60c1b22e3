"""How a model call reports what happens while it runs."""

from threading import Event

from pilot.llm.messages import Request, Usage


class Observer:
    @property
    def is_cancelled(self) -> bool:
        """Once it is, the call drops its stream and raises `Stopped`."""
        return False

    @property
    def cancellation(self) -> Event | None:
        """If given, setting it cuts a wait between attempts short."""
        return None

    @property
    def affordable_output(self) -> int | None:
        """The most tokens that the next attempt may write, where failed ones have used up part of a cap."""
        return None

    def admit(self, request: Request) -> Request:
        """An attempt is about to be sent. Return it, perhaps with a shorter reply, or raise to withhold it."""
        return request

    def text(self, delta: str) -> None:
        """More of the reply has arrived."""

    def reasoning(self, delta: str) -> None:
        """More of the model's reasoning, or of its summary, has arrived."""

    def arguments(self, call: int, tool: str, delta: str) -> None:
        """More of a tool call's JSON has arrived. `call` counts the calls of this reply from 0."""

    def notice(self, message: str) -> None:
        """Something the user should know: a wait, a fallback, a model being loaded."""

    def progress(self, label: str, done: int, total: int | None) -> None:
        """Bytes of a download."""

    def failed(self, error: str, usage: Usage) -> None:
        """An attempt was discarded, with any text that it streamed. It may still have been paid for."""
