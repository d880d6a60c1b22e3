"""Failures that Pilot expects. Each reads as one line: the cause, then the remedy."""


class PilotError(Exception):
    """Something failed, and the message says what to do about it."""

    exit_status = 1


class UsageError(PilotError):
    """The command line, a setting or an input file is wrong."""

    exit_status = 2


class Refused(PilotError):
    """A model's reply, edit or tool call cannot be used. The message is written for the model to act on."""


class CutShort(Refused):
    """A tool call was interrupted, and the user does not want it made again."""


class Stopped(BaseException):
    """The user has told the build to stop. Like Ctrl-C, it passes every handler of ordinary errors."""


class Terminated(KeyboardInterrupt):
    """SIGTERM. It is handled like Ctrl-C, except that it always ends the process."""


class Waiting(Exception):
    """The build pauses at a question, whose text this is, because nobody is there to answer."""

    def __init__(self, question: str, *, is_stuck: bool) -> None:
        super().__init__(question)
        self.is_stuck = is_stuck


class RecordError(PilotError):
    """The record cannot be read or written."""
