"""Tools that run the draft, or involve the human."""

import re

from pilot.base.errors import Refused
from pilot.base.templates import render
from pilot.base.text import clipped
from pilot.schema.state import Dispute
from pilot.tools.tool import Tool, ToolContext
from pilot.tools.verification import checks_due, verify

_OUTPUT_CHARACTERS = 8000


class RunCommand(Tool):
    """Run a shell command on your draft, in the project's folder. It gets no input and must end by itself."""

    command: str

    def use(self, bench: ToolContext) -> str:
        if not self.command.strip() or "\0" in self.command:
            raise Refused("Give a command to run.")
        bench.draft.lay()
        outcome = bench.context.commands.run(self.command, bench.state.stack)
        ending = "Stopped at the time limit." if outcome.timed_out else f"Exit status {outcome.status}."
        edited = f"The user changed the command to: {outcome.command}\n" if outcome.command != self.command else ""
        return f"{edited}{ending}\n{clipped(outcome.output, _OUTPUT_CHARACTERS)}".strip()


class RunChecks(Tool):
    """Install dependencies if they changed, then run the tests and the acceptance examples on your draft."""

    def use(self, bench: ToolContext) -> str:
        bench.draft.lay()
        return render("partials/results", results=verify(bench.state, bench.context))


class AskForSecret(Tool):
    """Have the user put a secret, such as an API key, in .env. You never see it; checks get it as a variable."""

    name: str
    why: str

    def use(self, bench: ToolContext) -> str:
        if not re.fullmatch(r"[A-Za-z_]\w{0,80}", self.name, re.ASCII):
            raise Refused("Name an environment variable, such as WEATHER_API_KEY.")
        stack = bench.state.stack
        bench.state = bench.state.but(stack=stack.but(secrets=tuple(dict.fromkeys([*stack.secrets, self.name]))))
        if bench.context.ask_secret(self.name, self.why):
            return f"{self.name} is in .env."
        return f"The user gave no {self.name}. The app must say clearly that it is missing, and tests must not need it."


class DisputeCheck(Tool):
    """Claim that an acceptance example contradicts its requirement. A reviewer rules on it."""

    check: str
    why: str

    def use(self, bench: ToolContext) -> str:
        ids = [check.id for check in checks_due(bench.state) if check.how.kind not in ("tests", "shell")]
        if self.check not in ids:
            raise Refused(f"Only acceptance examples can be disputed: {', '.join(ids) or 'there are none'}.")
        bench.state = bench.state.working(
            disputes=(*bench.state.work.disputes, Dispute(check=self.check, why=self.why))
        )
        return "It will be ruled on before the checks run."
