"""Which MCP servers may start, and which of their tools may be called.

A project's server may start only on a grant or on a sealed answer, looked up for its definition as it is now. So
nothing that a copied record says was listed or asked can start one.
"""

from typing import TYPE_CHECKING

from pilot.base.errors import Refused
from pilot.context.journal import Journal
from pilot.context.questions import ask
from pilot.schema.events import Note
from pilot.schema.questions import Answer, Question, choose
from pilot.shell.sandbox.grants import load_grants, save_grants

if TYPE_CHECKING:
    from pilot.mcp.server import Server

UNASKED = ("permission", ["mcp servers"])
"""The effect with which a step's dealings with servers begin. It is sealed, since it pairs questions with keys."""


class Consent:
    def __init__(self, journal: Journal) -> None:
        self._journal = journal
        self._session = journal.session

    def startable(self) -> dict[str, "Server"]:
        servers = self._session.mcp_servers.named
        return {name: each for name, each in servers.items() if self._standing(each) == "agreed"}

    def ask_about_servers(self) -> None:
        def unasked() -> dict[str, Question]:
            servers = self._session.mcp_servers.named.values()
            return {each.key: _question(each) for each in servers if self._standing(each) == "unasked"}

        for key, question in self._journal.once(*UNASKED, unasked, dict[str, Question]).items():
            answer = ask(self._journal, question, key)
            if answer.choice in ("always", "never"):
                self._keep(key if answer.choice == "always" else f"never {key}")
            elif answer.by == "default":
                self._journal.emit(Note(text="--yes starts no server that a project names.", warning=True))

    def require_for_call(self, server: str, tool: str, arguments: str) -> str:
        """Returns the key of the server that the consent is for."""

        def permission() -> tuple[str, bool]:
            found = self.startable().get(server)
            if found is None:
                raise Refused(f"The server {server} is no longer available.")
            return found.key, found.allows(tool) or f"{found.key}/{tool}" in self._granted()

        key, is_allowed = self._journal.once("permission", ["mcp", server, tool], permission, tuple[str, bool])
        if is_allowed:
            return key
        question = choose(
            f"Call {tool} on the MCP server {server}? No sandbox confines it.",
            detail=arguments,
            once="Call it once",
            always="Always allow this tool in this project",
            decline="Do not call it",
        )
        answer = ask(self._journal, question.but(recommended="decline"), key)
        if answer.choice not in ("once", "always"):
            unattended = "--yes allows only the tools in a server's `allow`, in the user's settings."
            reason = answer.text or (unattended if answer.by == "default" else "The user declined it.")
            raise Refused(f"The tool was not called. {reason}")
        if answer.choice == "always":
            self._keep(f"{key}/{tool}")
        return key

    def _standing(self, server: "Server") -> str:
        if not server.named_in or server.key in self._granted():
            return "agreed"
        if f"never {server.key}" in self._granted():
            return "declined"
        stored = self._journal.result_in_job("question", [_question(server), server.key])
        answer = Answer.model_validate(stored) if stored else None
        # A lasting answer without its grant has been revoked.
        if answer is None or answer.choice in ("always", "never"):
            return "unasked"
        if answer.by == "default":
            return "declined" if self._session.assume_yes else "unasked"
        return "agreed" if answer.choice == "once" else "declined"

    def _granted(self) -> tuple[str, ...]:
        return load_grants(self._session.project.root).mcp

    def _keep(self, entry: str) -> None:
        def save() -> None:
            self._journal.require_own_consent()
            root = self._session.project.root
            grants = load_grants(root)
            save_grants(root, grants.model_copy(update={"mcp": tuple(dict.fromkeys([*grants.mcp, entry]))}))

        self._journal.once("grant", [entry], save, None)


def _question(server: "Server") -> Question:
    caution = "It gets what agents send it." if server.definition.url else "It would run outside the sandbox, as you."
    question = choose(
        f"This project's {server.named_in} names the MCP server {server.name}. {caution} Use it?",
        detail=server.description,
        takes_text=False,
        once="Use it for this job",
        always="Always use it in this project, as it is defined now",
        decline="Not now",
        never="Never in this project",
    )
    return question.but(recommended="decline")
