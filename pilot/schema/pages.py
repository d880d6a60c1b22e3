"""What Pilot sees when it looks at an app's pages."""

from typing import Literal

from pilot.base.data import Data

Width = Literal["desktop", "phone"]
SCREENS: dict[Width, tuple[int, int]] = {"desktop": (1280, 800), "phone": (390, 844)}


class Page(Data):
    """One page at one width, pictured from top to bottom."""

    path: str
    title: str
    width: Width
    image: str
    """The hash of a stored PNG image."""


class Flaw(Data):
    """Something that is wrong with a page, whatever the app is for."""

    kind: Literal["error", "dead link", "cut off", "accessibility"]
    path: str
    text: str
    """What is wrong and where, in words that are enough to mend it."""
    key: str
    """Equal for the same flaw on another page, with other data, or in another version of the app."""

    @property
    def line(self) -> str:
        return f"{self.path}, {self.kind}: {self.text}"


class Seen(Data):
    """What Pilot saw when it used the app to look, and not to pass or fail it."""

    transcript: str = ""
    """What a user would have seen."""
    log: str = ""
    """What the server logged of any error."""
    failed_start: str = ""
    """Why the app did not start."""
    script: str = ""
    """The steps up to the first that did not go as written."""
    pages: tuple[Page, ...] = ()
    flaws: tuple[Flaw, ...] = ()
    gaps: tuple[str, ...] = ()
    """What could not be looked at, and why."""
