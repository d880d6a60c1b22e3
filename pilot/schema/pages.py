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
