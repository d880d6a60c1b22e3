"""Model failures that asking again cannot mend."""

from pilot.base.errors import PilotError


class ModelError(PilotError):
    """One line that names the cause and the remedy. It never holds a key."""


class KeyRejected(ModelError):
    """The endpoint was reached, but wants another key."""


class PromptTooLong(ModelError):
    """The prompt overflows the window or the per-minute allowance, or was silently truncated."""

    def __init__(self, message: str, allowed_tokens: int | None = None) -> None:
        super().__init__(message)
        self.allowed_tokens = allowed_tokens
        """The size to shrink the prompt to, as `estimate_request` counts it, with room left for the reply."""
