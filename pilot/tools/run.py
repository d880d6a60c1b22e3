"""Tools that run the draft, or involve the human."""

import re

from pilot.base.errors import Refused
from pilot.base.templates import render
from pilot.base.text import clipped
from pilot.copies.install_commands import installs_packages
from pilot.schema.state import Dispute
from pilot.tools.sweep import flaws_to_mend, swept, telling_pages
from pilot.tools.tool import ToolContext, tool
from pilot.tools.verification import checks_due, failures, verify

_OUTPUT_CHARACTERS = 8000
_MOST_PICTURES = 3


@tool
def run_command(agent: ToolContext, command: str) -> str:
    """Run a shell command on your draft, in the project's folder. It gets no input and must end by itself."""
    if not command.strip() or "\0" in command:
        raise Refused("Give a command to run.")
    draft, files = agent.draft, agent.context.files
    draft.catch_up_with_user()
    ran = agent.context.commands.run(command, agent.state.stack, draft.tree)
    lines = [f"The user changed the command to: {ran.command}"] if ran.command != command else []
    lines += ["Stopped at the time limit." if ran.timed_out else f"Exit status {ran.status}."]
    lines += [clipped(ran.output, _OUTPUT_CHARACTERS), *draft.take(files.loaded(ran.changes))]
    if not ran.ok and installs_packages(ran.command):
        lines.append("The command failed, so nothing that it installed was kept.")
    if ran.data:
        lines.append(f"Changes to ignored files and data last for one command only: {', '.join(ran.data[:10])}.")
    return "\n".join(filter(None, lines)).strip()


@tool
def run_checks(agent: ToolContext) -> str:
    """Install what is needed, and run the tests and examples on your draft. If they pass, see any pages of the app."""
    results = verify(agent.state, agent.context, on=agent.draft)
    shown = render("partials/results", results=results)
    if failures(results):
        agent.failed_on.append(agent.draft.tree)
        return shown
    agent.state = swept(agent.state, agent.context, agent.draft)
    agent.state, flaws = flaws_to_mend(agent.state, most_tellings=2)
    pages = telling_pages(agent.state, agent.context, _MOST_PICTURES)
    agent.pictures = [page.image for page in pages]
    return f"{shown}\n\n{render('partials/sweep', flaws=flaws, pages=pages)}".strip()


@tool
def ask_for_secret(agent: ToolContext, name: str, why: str) -> str:
    """Have the user put a secret, such as an API key, in .env. You never see it; checks get it as a variable."""
    if not re.fullmatch(r"[A-Za-z_]\w{0,80}", name, re.ASCII):
        raise Refused("Name an environment variable, such as WEATHER_API_KEY.")
    stack = agent.state.stack
    agent.state = agent.state.but(stack=stack.but(secrets=tuple(dict.fromkeys([*stack.secrets, name]))))
    if agent.context.ask_secret(name, why):
        return f"{name} is in .env."
    return f"The user gave no {name}. The app must say clearly that it is missing, and tests must not need it."


@tool
def dispute_check(agent: ToolContext, check: str, why: str) -> str:
    """Claim that an acceptance example contradicts its requirement. A reviewer rules on it."""
    ids = [each.id for each in checks_due(agent.state) if each.is_example]
    if check not in ids:
        raise Refused(f"Only acceptance examples can be disputed: {', '.join(ids) or 'there are none'}.")
    agent.state = agent.state.working(disputes=(*agent.state.work.disputes, Dispute(check=check, why=why)))
    return "It will be ruled on before the checks run."
