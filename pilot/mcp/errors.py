"""How a server can let Pilot down."""

from pilot.base.errors import PilotError


class ServerFailed(PilotError):
    """It hung, died or cannot be reached. A fresh start may mend that."""


class CallRejected(ServerFailed):
    """It answered with an error, and is still there."""
