"""What the app is to do. These are parts of the state, so their field names are a stored format."""

from pilot.base.data import Data
from pilot.schema.checks import Check
from pilot.schema.examples import BrowserAction, Setup


class Answered(Data):
    question: str
    answer: str


class Requirement(Data):
    id: str
    text: str
    source: str
    """The user's words that it rests on."""
    sentences: tuple[int, ...] = ()
    """Their numbers, counted through `State.words`."""
    assumed: bool = False
    """The user did not say it."""


class Spec(Data):
    name: str = ""
    summary: str = ""
    interface: str = ""
    requirements: tuple[Requirement, ...] = ()
    sign_in: tuple[BrowserAction, ...] = ()
    setups: tuple[Setup, ...] = ()


class SpecChange(Data):
    """A new or amended spec that the human has yet to approve. A requirement or check replaces one with its id."""

    spec: Spec
    checks: tuple[Check, ...] = ()
    obsolete: tuple[str, ...] = ()
    """Ids of requirements and checks."""
    task: str = ""
    """The title of the one task that builds it, where there is nothing to plan."""


class Unclear(Data):
    """A multiple-choice question."""

    question: str
    options: tuple[str, ...]
