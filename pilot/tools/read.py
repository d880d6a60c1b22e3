"""Tools that look at the code."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from difflib import get_close_matches
from itertools import islice

from pilot.base.errors import Refused
from pilot.base.text import one_line
from pilot.codemap.generated import is_generated
from pilot.codemap.symbols import calls_of, find_symbol, outline
from pilot.files.paths import clean_path
from pilot.files.text import readable
from pilot.tools.draft import Draft
from pilot.tools.tool import Tool, ToolContext

_MOST_READ_CHARACTERS = 20_000
_MOST_HITS = 50
_MOST_LISTED = 200


class ReadFile(Tool):
    """Read a file, or a range of its lines."""

    path: str
    first_line: int = 1
    last_line: int = 0

    def use(self, bench: ToolContext) -> str:
        path, text = source_of(bench.draft, self.path)
        bench.draft.unread.discard(path)
        return lines_of(path, text, self.first_line, self.last_line)


class Search(Tool):
    """Find the lines that contain a text (literal, any letter case)."""

    text: str
    folder: str = ""

    def use(self, bench: ToolContext) -> str:
        if not self.text.strip():
            raise Refused("Give a text to search for.")
        wanted = self.text.casefold()

        def lines(_: str, text: str) -> Iterable[int]:
            return (number for number, line in enumerate(text.casefold().split("\n"), 1) if wanted in line)

        return _hits(bench.draft, self.text, lines, self.folder)


class ListFiles(Tool):
    """List the files under a folder; "" is the whole project."""

    folder: str

    def use(self, bench: ToolContext) -> str:
        prefix = _prefix(self.folder)
        paths = [path for path in sorted(bench.draft.hashes()) if path.startswith(prefix) and not is_generated(path)]
        if len(paths) > _MOST_LISTED:
            tops = Counter(prefix + "".join(path[len(prefix) :].partition("/")[:2]) for path in paths)
            paths = [f"{top} ({count} files)" if top.endswith("/") else top for top, count in tops.items()]
        more = f"\n… and {len(paths) - _MOST_LISTED} more" if len(paths) > _MOST_LISTED else ""
        return "\n".join(paths[:_MOST_LISTED]) + more or "There are no files there."


class Outline(Tool):
    """List what a file defines, with line ranges."""

    path: str

    def use(self, bench: ToolContext) -> str:
        return outline(*source_of(bench.draft, self.path)) or "It defines nothing that can be outlined."


class ReadFunction(Tool):
    """Read one function, class or test, by its name or a test runner's id."""

    path: str
    name: str

    def use(self, bench: ToolContext) -> str:
        path, text = source_of(bench.draft, self.path)
        symbols = find_symbol(path, text, self.name)
        if not symbols:
            raise Refused(f"{path} does not define {self.name}. It has:\n{outline(path, text)[:2000]}")
        return "\n\n".join(lines_of(path, text, symbol.first_line, symbol.last_line) for symbol in symbols[:3])


class FindDefinition(Tool):
    """Find where a function or class is defined."""

    name: str

    def use(self, bench: ToolContext) -> str:
        def lines(path: str, text: str) -> Iterable[int]:
            return (symbol.first_line for symbol in find_symbol(path, text, self.name))

        return _hits(bench.draft, self.name.rpartition(".")[2], lines)


class FindCalls(Tool):
    """Show how a function or API is already called here, so that you invent no signature."""

    name: str

    def use(self, bench: ToolContext) -> str:
        return _hits(bench.draft, self.name.rpartition(".")[2], lambda path, text: calls_of(path, text, self.name))


def source_of(draft: Draft, written_path: str) -> tuple[str, str]:
    path = clean_path(written_path)
    file = draft.accessible(path)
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


def _prefix(folder: str) -> str:
    return "" if folder.strip() in ("", ".", "./", "/") else clean_path(folder.strip().rstrip("/")) + "/"


def _hits(draft: Draft, needle: str, lines_in: Callable[[str, str], Iterable[int]], folder: str = "") -> str:
    prefix = _prefix(folder)

    def hits() -> Iterator[str]:
        for path in sorted(draft.hashes()):
            text = draft.text(path) if f"{path}/".startswith(prefix) else None
            if text and needle.casefold() in text.casefold() and not is_generated(path, text):
                lines = text.split("\n")
                yield from (f"{path}:{number}: {one_line(lines[number - 1], 200)}" for number in lines_in(path, text))

    found = list(islice(hits(), _MOST_HITS + 1))
    more = "\n… there are more; narrow the search." if len(found) > _MOST_HITS else ""
    return "\n".join(found[:_MOST_HITS]) + more or "Nothing was found."
