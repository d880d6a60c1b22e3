"""Looks on the web for an error that outlasts several fixes."""

from collections.abc import Sequence

from pilot.base.data import Data
from pilot.base.errors import PilotError, Refused
from pilot.base.templates import render
from pilot.schema.state import Fact, Fix
from pilot.websearch.backends import open_backend
from pilot.websearch.search import Passage, research

from ..evidence import failure_text
from ..prompt_parts import evidence, prompt
from .case import DebugContext


class Query(Data):
    """A web search."""

    query: str


def search_if_due(case: DebugContext, fixes: Sequence[Fix]) -> None:
    settings, debugging = case.context.settings, case.debugging
    survived = sum(fix.signature == debugging.signature for fix in fixes)
    if settings.search == "off" or survived < settings.search_after or debugging.signature in debugging.searched:
        return
    asking = prompt("debugger/query", case.state, results=evidence(case.state.work.results))
    query = case.context.converse(asking.with_system("searching").without_attachments()).decide(Query).query
    try:
        case.pin(Fact(call="search_web", text=look_up(case, query), blob=case.context.files.tree))
    except Refused as refusal:
        case.context.note(str(refusal), warning=True)
    case.update(searched=(*debugging.searched, debugging.signature))


def look_up(case: DebugContext, query: str) -> str:
    context = case.context
    settings = context.settings
    if settings.search == "off":
        raise Refused("The user has not allowed web searches.")
    if not (query := context.public_query(query)):
        raise Refused("Nothing is left of that query without its paths and secrets.")
    context.note(f"Searching the web for: {query}")
    service = settings.search

    def look() -> list[Passage] | str:
        try:
            backend = open_backend(service, settings.search_url)
            return research(query, failure_text(case.state), backend, settings.search_pages)
        except PilotError as error:
            return context.secrets.redact(str(error))

    found = context.observe(["search", query], look, list[Passage] | str)
    if isinstance(found, str):
        raise Refused(f"The search failed. {found}")
    case.update(sources=tuple(dict.fromkeys([*case.debugging.sources, *(page.url for page in found)])))
    return render("debugger/pages", pages=found)
