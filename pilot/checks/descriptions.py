"""A check in words: short enough to read, and exact enough to implement against."""

import re

from pilot.checks.script.printing import script_of, text_of
from pilot.schema.checks import Check, ShellCheck, SuiteCheck

describe_steps = text_of


def describe(check: Check) -> str:
    """In an example, `$` stands for the run command."""
    how = check.how
    if not isinstance(how, ShellCheck | SuiteCheck):
        return script_of(how)
    return f"$ {how.command}\nexits with status 0{', having run at least one test' if how.kind == 'tests' else ''}"


def program(run_command: str) -> str:
    """The run command, ready for arguments: npm and cargo would take the app's options for their own."""
    run_command = run_command.strip()
    swallows = re.search(r"\b(?:npm(?: -\S+)* (?:run|start)|cargo run)\b(?!.* --(?: |$))[^;&|]*$", run_command)
    return f"{run_command} --" if swallows else run_command
