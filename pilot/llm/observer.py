"""How a model call reports what happens while it runs."""

from pilot.llm.messages import Usage


class Observer:
    @property
    def is_cancelled(self) -> bool:
        """Once it is, the call drops its stream and raises `Stopped`."""
        return False

    def text(self, delta: str) -> None:
        """More of the reply has arrived."""

    def notice(self, message: str) -> None:
        """Something the user should know: a wait, a fallback, a model being loaded."""

    def progress(self, label: str, done: int, total: int | None) -> None:
        """Bytes of a download."""

    def failed(self, error: str, usage: Usage) -> None:
        """An attempt was discarded, with any text that it streamed. It may still have been paid for."""
