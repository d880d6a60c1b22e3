"""What the user shows the agents: a file, an image or a web page."""

from typing import Literal

from pilot.base.data import Data


class Attachment(Data):
    name: str
    """As the user wrote it, without the @."""
    kind: Literal["text", "image", "page"] = "text"
    blob: str = ""
    """What agents are shown: redacted text, or an image at a size that models take. A page has none until fetched."""
    original: str = ""
    """An image as it was, for an app that is to use it."""
    path: str = ""
    """Its place in the project, if it has one."""
    size: str = ""
    """For the user: "12 lines", "800 × 600"."""
    problem: str = ""
    """Why it cannot be shown."""
    is_in_passing: bool = False
    """An address without an @, which may be no more than an example."""


class Utterance(Data):
    """A message of the user's, with what it names."""

    text: str
    attachments: tuple[Attachment, ...] = ()
