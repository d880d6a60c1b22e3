"""Checks Pilot's set-up, and says how to mend what is wrong."""

import dataclasses
import sys
from collections.abc import Callable, Iterator
from contextlib import closing
from pathlib import Path
from threading import Event

from pilot.base.errors import PilotError
from pilot.base.paths import SETTINGS_FILE, settings_folder
from pilot.base.text import counted, one_line
from pilot.checks.browser.chromium import Chromium, find_browser
from pilot.checks.environment import Unrunnable
from pilot.context.redaction import Redactor, secrets_of
from pilot.files.scan import Scan
from pilot.git.program import GitProgram
from pilot.llm.local import embedded
from pilot.llm.observer import Observer
from pilot.llm.probe import Finding, failure_of, probe
from pilot.llm.providers.registry import detect, open_model
from pilot.mcp.servers import Servers
from pilot.project.config import project_servers
from pilot.schema.mcp import Listing
from pilot.schema.settings import Settings
from pilot.shell.cleanup import remove_tree
from pilot.shell.runner import Shell
from pilot.shell.sandbox.folders import Folders, temporary_folder
from pilot.shell.sandbox.grants import load_grants
from pilot.shell.sandbox.sandbox import Sandbox


def examine(root: Path, settings: Settings, observer: Observer) -> Iterator[Finding]:
    """Each model costs up to three short calls. None is downloaded unless the settings name a local one."""
    yield _guarded("git", lambda: _git(root))
    yield _guarded("sandbox", lambda: _sandbox(root, settings))
    yield _browser(settings)
    yield from _mcp_servers(root, settings, observer)
    yield from _models(settings, observer)


def _guarded(subject: str, check: Callable[[], Finding]) -> Finding:
    try:
        return check()
    except PilotError as error:
        return failure_of(subject, error)


def _git(root: Path) -> Finding:
    result = GitProgram(root).attempt("--version")
    if result.status:
        return Finding("git", False, f"It does not run ({one_line(result.stderr, 400)}).", "Install git again.")
    return Finding("git", True, f"{one_line(result.stdout.decode(errors='replace'))}.")


def _sandbox(root: Path, settings: Settings) -> Finding:
    grants = load_grants(root)
    # An empty folder stands in for the project, since `root` may be no project at all.
    with temporary_folder(None, "pilot-doctor-") as folder:
        sandbox = Sandbox.choose(folder, settings, grants)
        leftovers = Folders(folder).base
        try:
            outcome = Shell(folder, sandbox).run(":", timeout=settings.command_timeout)
        finally:
            remove_tree(str(leftovers))
    if not outcome.ok:
        cause = one_line(outcome.output, 400) or f"exit status {outcome.status}"
        remedy = 'Check the paths that you granted to this project, or set sandbox to "off".'
        return Finding("sandbox", False, f"A command cannot run in it ({cause}).", remedy)
    if sandbox.kind == "bubblewrap":
        return Finding("sandbox", True, sandbox.describe())
    return Finding("sandbox", False, sandbox.describe(), _sandbox_remedy(settings), optional=True)


def _sandbox_remedy(settings: Settings) -> str:
    if settings.sandbox == "off":
        return 'Set sandbox to "auto".'
    if sys.platform != "linux":
        return "The sandbox exists only on Linux. Run Pilot in a container or a virtual machine."
    return "Install bubblewrap and allow it user namespaces."


def _browser(settings: Settings) -> Finding:
    try:
        program = find_browser(settings.browser)
        with closing(Chromium(settings.browser, network=False)) as browser:
            browser.start()
    except Unrunnable as remedy:
        # A browser that the user named is one that they count on.
        return Finding("browser", False, "Browser checks cannot run.", str(remedy), optional=not settings.browser)
    return Finding("browser", True, f"{program} starts.")


def _mcp_servers(root: Path, settings: Settings, observer: Observer) -> Iterator[Finding]:
    """Only the user's own are started."""
    with closing(Servers(root, settings, project_servers(root), Event())) as servers:
        own = [each for each in servers.named.values() if not each.named_in]
        if own:
            observer.progress("starting MCP servers", 0, None)
            listings = servers.listings(own, Redactor(secrets_of(root, Scan(), settings)).text)
            yield from map(_mcp_finding, listings)
        for server in servers.named.values():
            if server.named_in:
                detail = f"{server.name}: named in {server.named_in}, so only a job starts it, with your consent."
                yield Finding("mcp", True, detail)
        for fault in servers.faults:
            yield Finding("mcp", False, fault, "Mend the file, if you want its servers.", optional=True)


def _mcp_finding(listing: Listing) -> Finding:
    if listing.failure:
        remedy = f"Mend that, or give it `disabled = true` in {settings_folder() / SETTINGS_FILE}."
        return Finding("mcp", False, f"{listing.server}: {listing.failure}", remedy)
    names = ", ".join(each.name for each in listing.tools)
    return Finding("mcp", True, f"{listing.server} has {counted(len(listing.tools), 'tool')}{names and ': '}{names}.")


def _models(settings: Settings, observer: Observer) -> Iterator[Finding]:
    users: dict[str, list[str]] = {}
    try:
        if default := settings.model or detect(settings):
            users[default] = ["the default" if settings.model else "detected as the default"]
        else:
            yield _no_model()
    except PilotError as error:
        yield failure_of("model", error)
    for agent, spec in settings.models.items():
        users.setdefault(spec, []).append(f"for {agent}")
    for spec, roles in users.items():
        yield from _model(spec, ", ".join(roles), settings, observer)


def _model(spec: str, roles: str, settings: Settings, observer: Observer) -> Iterator[Finding]:
    try:
        model = open_model(spec, settings)
    except PilotError as error:
        failure = failure_of("model", error)
        yield dataclasses.replace(failure, detail=f"{spec} ({roles}): {failure.detail}")
        return
    yield Finding("model", True, f"{model.name} ({roles}).")
    yield from probe(model, observer)


def _no_model() -> Finding:
    download = "pass --model local to download a small one"
    if not embedded.is_installed():
        download += f", after running: {embedded.install_command()}"
    remedy = f"Set ANTHROPIC_API_KEY or OPENAI_API_KEY, start Ollama, or {download}"
    return Finding("model", False, "None is named, no key is set, and no running Ollama has one.", remedy)
