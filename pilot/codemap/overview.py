"""Describes a project of any size within a budget: signatures for a few files, paths for more, counts for the rest."""

from collections import Counter
from collections.abc import Callable, Sequence

from pilot.codemap.symbols import Symbol, symbols_of

_SHARE_FOR_SIGNATURES = 0.5
_SHARE_FOR_FOLDERS = 0.15
_FILES_WITH_SIGNATURES = 12
_LEAST_PER_FILE = 300
_LONGEST_TEXT = 400_000
_DEEPEST_FOLDER = 4
_FOLDERS_TITLE = "Other files, by folder:\n"


def describe(paths: Sequence[str], text_of: Callable[[str], str | None], characters: int) -> str:
    """`paths` is the whole project, most important first."""
    all_paths = sum(len(path) + 1 for path in paths)
    if all_paths <= characters * (1 - _SHARE_FOR_FOLDERS):  # Knowing every file is worth more than a few signatures.
        room_for_folders, room_for_signatures = 0, characters - all_paths
    else:
        room_for_folders = int(characters * _SHARE_FOR_FOLDERS)
        room_for_signatures = int(characters * _SHARE_FOR_SIGNATURES)
    room = characters - room_for_folders
    per_file = max(_LEAST_PER_FILE, room_for_signatures // min(len(paths) or 1, _FILES_WITH_SIGNATURES))

    entries = []
    for path in paths:
        if len(path) + 1 > room:
            break
        room -= len(path) + 1
        allowed = min(per_file, room_for_signatures, room)
        signatures = _main_signatures(path, text_of(path), allowed) if allowed >= _LEAST_PER_FILE // 4 else ""
        room -= len(signatures)
        room_for_signatures -= len(signatures)
        entries.append(f"{path}\n{signatures}")
    return ("".join(entries) + _folders(paths[len(entries) :], room + room_for_folders)).rstrip("\n")


def _main_signatures(path: str, text: str | None, room: int) -> str:
    symbols = [symbol for symbol in symbols_of(path, (text or "")[:_LONGEST_TEXT]) if symbol.depth <= 1]
    kept: dict[Symbol, str] = {}
    owners: dict[Symbol, Symbol] = {}
    for symbol in symbols:
        if symbol.depth == 0:
            owner = symbol
        owners[symbol] = owner
    for symbol in sorted(symbols, key=_importance):
        line = f"{'  ' * (symbol.depth + 1)}{symbol.signature}\n"
        is_reachable = symbol.depth == 0 or (owners[symbol] in kept and owners[symbol].kind != "function")
        if is_reachable and len(line) <= room:
            room -= len(line)
            kept[symbol] = line
    return "".join(kept[symbol] for symbol in symbols if symbol in kept)


def _importance(symbol: Symbol) -> tuple[bool, bool, int, int]:
    """Public before private, code before constants, outer before inner, long before short."""
    is_private = symbol.name.startswith(("_", "#")) and symbol.name != "__init__"
    return is_private, symbol.kind == "variable", symbol.depth, symbol.first_line - symbol.last_line


def _folders(paths: Sequence[str], room: int) -> str:
    """The finest division into folders that fits; failing that, the largest folders and a total for the others."""
    if not paths:
        return ""
    folders = Counter(path.rpartition("/")[0] for path in paths)
    for depth in range(_DEEPEST_FOLDER, 0, -1):
        counts: Counter[str] = Counter()
        for folder, count in folders.items():
            counts["/".join(folder.split("/")[:depth]) or "."] += count
        lines = {folder: f"{folder}/ ({counts[folder]})\n" for folder in sorted(counts)}
        if len(whole := _FOLDERS_TITLE + "".join(lines.values())) <= room:
            return whole
    listed, left = _FOLDERS_TITLE, len(paths)
    for folder in sorted(lines, key=lambda folder: -counts[folder]):
        if len(listed + lines[folder] + _remainder(left)) > room:
            break
        listed += lines[folder]
        left -= counts[folder]
    summary = (listed if left < len(paths) else "") + _remainder(left)
    return summary if len(summary) <= room else ""


def _remainder(count: int) -> str:
    return f"and {count} more"
