"""The files that an example is given."""

from pilot.base.errors import Refused
from pilot.checks.environment import FaultyExample
from pilot.copies.copy import Copy
from pilot.schema.checks import Check
from pilot.schema.examples import BrowserExample, CommandExample


def write_fixtures(copy: Copy, check: Check) -> None:
    for fixture in check.how.files if isinstance(check.how, CommandExample | BrowserExample) else ():
        try:
            copy.put(fixture.path, fixture.text.encode(errors="replace"))
        except (OSError, ValueError, Refused) as error:
            raise FaultyExample(f"{fixture.path!r} is not a file path inside the working folder") from error
