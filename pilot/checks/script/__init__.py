"""The text notation of examples, which models write and users read."""

from pilot.checks.script.parsing import parse_script, parse_setup
from pilot.checks.script.printing import script_of
from pilot.checks.script.setups import expand, with_sign_in
from pilot.checks.script.steps import expects_refusal, has_upgrade, setups_used, stated_values

__all__ = [
    "expand",
    "expects_refusal",
    "has_upgrade",
    "parse_script",
    "parse_setup",
    "script_of",
    "setups_used",
    "stated_values",
    "with_sign_in",
]
