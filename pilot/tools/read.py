"""Tools that look at the code."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from difflib import get_close_matches
from functools import partial
from itertools import islice

from pilot.base.errors import Refused
from pilot.base.templates import render
from pilot.base.text import one_line
from pilot.codemap.generated import is_generated
from pilot.codemap.symbols import calls_of, find_symbol
from pilot.codemap.symbols import outline as outline_of
from pilot.context.surroundings import is_beyond
from pilot.files.skills import MAIN_FILE, SCHEME
from pilot.files.text import readable
from pilot.tools.draft import Draft
from pilot.tools.tool import ToolContext, tool

_MOST_READ_CHARACTERS = 20_000
_MOST_HITS = 50
_MOST_LISTED = 200


@tool
def read_file(agent: ToolContext, path: str, first_line: int = 1, last_line: int = 0) -> str:
    """Read a file, or a range of its lines."""
    path, text = source_of(agent.draft, path)
    agent.draft.unread.discard(path)
    return lines_of(path, text, first_line, last_line) + (_about_skill(agent, path) if first_line <= 1 else "")


@tool
def search(agent: ToolContext, text: str, folder: str = "") -> str:
    """Find the lines that contain a text (literal, any letter case)."""
    if not text.strip():
        raise Refused("Give a text to search for.")
    wanted = text.casefold()

    def lines(_: str, text: str) -> Iterable[int]:
        return (number for number, line in enumerate(text.casefold().split("\n"), 1) if wanted in line)

    if is_beyond(prefix := _prefix(agent, folder)):
        return agent.context.surroundings.search(prefix.rstrip("/"), text, lambda texts: _hits(texts, text, lines))
    return _hits(_texts(agent.draft, prefix), text, lines)


@tool
def list_files(agent: ToolContext, folder: str) -> str:
    """List the files under a folder; "" is the whole project."""
    if is_beyond(prefix := _prefix(agent, folder)):
        return agent.context.surroundings.listing(prefix.rstrip("/"), partial(_listed, prefix))
    return _listed(prefix, agent.draft.hashes())


def _listed(prefix: str, files: Iterable[str]) -> str:
    paths = [path for path in sorted(files) if path.startswith(prefix) and not is_generated(path)]
    if len(paths) > _MOST_LISTED:
        tops = Counter(prefix + "".join(path[len(prefix) :].partition("/")[:2]) for path in paths)
        paths = [f"{top} ({count} files)" if top.endswith("/") else top for top, count in tops.items()]
    more = f"\n… and {len(paths) - _MOST_LISTED} more" if len(paths) > _MOST_LISTED else ""
    return "\n".join(paths[:_MOST_LISTED]) + more or "There are no files there."


@tool
def outline(agent: ToolContext, path: str) -> str:
    """List what a file defines, with line ranges."""
    return outline_of(*source_of(agent.draft, path)) or "It defines nothing that can be outlined."


@tool
def read_function(agent: ToolContext, path: str, name: str) -> str:
    """Read one function, class or test, by its name or a test runner's id."""
    path, text = source_of(agent.draft, path)
    symbols = find_symbol(path, text, name)
    if not symbols:
        raise Refused(f"{path} does not define {name}. It has:\n{outline_of(path, text)[:2000]}")
    return "\n\n".join(lines_of(path, text, symbol.first_line, symbol.last_line) for symbol in symbols[:3])


@tool
def find_definition(agent: ToolContext, name: str) -> str:
    """Find where a function or class is defined."""

    def lines(path: str, text: str) -> Iterable[int]:
        return (symbol.first_line for symbol in find_symbol(path, text, name))

    return _hits(_texts(agent.draft), name.rpartition(".")[2], lines)


@tool
def find_calls(agent: ToolContext, name: str) -> str:
    """Show how a function or API is already called here, so that you invent no signature."""
    return _hits(_texts(agent.draft), name.rpartition(".")[2], lambda path, text: calls_of(path, text, name))


def source_of(draft: Draft, written_path: str) -> tuple[str, str]:
    path, file = draft.to_read(written_path)
    if file is None:
        close = get_close_matches(path, sorted(draft.hashes())[:5000], n=3)
        raise Refused(f"{path} does not exist." + (f" Did you mean {', '.join(close)}?" if close else ""))
    text = readable(file)
    if text is None or is_generated(path, text):
        raise Refused(f"{path} is {'binary' if text is None else 'generated'}, so it is not shown.")
    return path, text


def lines_of(path: str, text: str, first: int = 1, last: int = 0) -> str:
    lines = text.removesuffix("\n").split("\n")
    first, last = max(first, 1), min(last if last > 0 else len(lines), len(lines))
    if first > last:
        raise Refused(f"{path} has {len(lines)} lines, so there is nothing from line {first} to line {last}.")
    shown = "\n".join(lines[first - 1 : last])
    if len(shown) > _MOST_READ_CHARACTERS:
        shown = shown[:_MOST_READ_CHARACTERS].rpartition("\n")[0] or shown[:_MOST_READ_CHARACTERS]
        last = first + shown.count("\n")
    return f"{path}, lines {first}-{last} of {len(lines)}:\n{shown}"


def _about_skill(agent: ToolContext, path: str) -> str:
    """What goes with a skill's instructions: where its other files are."""
    name, _, below = path.removeprefix(SCHEME).partition("/")
    if not path.startswith(SCHEME) or below not in ("", MAIN_FILE):
        return ""
    around = agent.context.surroundings

    def others(paths: list[str]) -> str:
        names = [each for path in paths if (each := path.partition("/")[2]).lower() != MAIN_FILE.lower()]
        return _listed("", names) if names else ""

    files = around.listing(SCHEME + name, others)
    return (
        f"\n\n{render('partials/skill', name=name, files=files, folder=around.folder_of(around.skill(name)))}".rstrip()
    )


def _prefix(agent: ToolContext, folder: str) -> str:
    folder = folder.strip().rstrip("/")
    path = "." if folder in ("", ".") else agent.context.surroundings.path(folder)
    return "" if path == "." else f"{path}/"


def _texts(draft: Draft, prefix: str = "") -> Iterator[tuple[str, str]]:
    return ((path, draft.text(path) or "") for path in sorted(draft.hashes()) if f"{path}/".startswith(prefix))


def _hits(texts: Iterable[tuple[str, str]], needle: str, lines_in: Callable[[str, str], Iterable[int]]) -> str:
    def hits() -> Iterator[str]:
        for path, text in texts:
            if text and needle.casefold() in text.casefold() and not is_generated(path, text):
                lines = text.split("\n")
                yield from (f"{path}:{number}: {one_line(lines[number - 1], 200)}" for number in lines_in(path, text))

    found = list(islice(hits(), _MOST_HITS + 1))
    more = "\n… there are more; narrow the search." if len(found) > _MOST_HITS else ""
    return "\n".join(found[:_MOST_HITS]) + more or "Nothing was found."
