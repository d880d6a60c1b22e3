"""Reads which files a file refers to, and finds them in the project."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator

from pilot.codemap.source import suffix_of

_PYTHON = re.compile(
    r"^[ \t]*(?:from[ \t]+(\.*)([\w.]*)[ \t]+import[ \t]*(\([^()]*\)|.*)|import[ \t]+(.*))", re.MULTILINE
)
_QUOTED = re.compile(
    r"""(?:from|import|require(?:_relative|_once)?|include|extends|src=|href=)[ \t(]*["']([\w@~./-]{1,200})["']"""
)
_DOTTED = re.compile(r"^(?:pub )?(?:import|use|mod) (?:static |crate::|super::)?(\w+(?:(?:\.|::)\w+)*)", re.MULTILINE)
_FOLDER_ENTRIES = ("__init__", "index", "mod")
_TEST = re.compile(
    r"(?:^|/)(?:tests?|__tests__|specs?|test_[^/]*)(?:/|\.\w+$)|(?:[._-](?:test|spec)|[a-z]Tests?)\.\w+$"
)
_TEST_AFFIX = re.compile(r"^test_|[._-](?:test|spec)$|Tests?$")


def references_in(path: str, text: str) -> list[str]:
    """Imported modules, written with slashes. They hold nothing of `path`, so they can be cached by content."""
    if suffix_of(path) in (".py", ".pyi"):
        return sorted(set(_python_references(text)))
    dotted = (re.sub(r"\.|::", "/", name) for name in _DOTTED.findall(text))
    return sorted({*_QUOTED.findall(text), *(dotted if suffix_of(path) in (".java", ".kt", ".rs") else ())})


def _python_references(text: str) -> Iterator[str]:
    for dots, module, members, modules in _PYTHON.findall(text):
        listed = re.sub(r"#.*", "", members or modules).strip("()").split(",")
        names = [found[0].replace(".", "/") for name in listed if (found := re.search(r"[\w.]+", name))]
        if modules:
            yield from names
            continue
        base = ("./" + "../" * (len(dots) - 1) if dots else "") + module.replace(".", "/")
        yield base
        # A member may be a module itself; one with a capital is taken for a class or a constant.
        yield from (posixpath.join(base, name) for name in names if name.islower())


def is_test(path: str) -> bool:
    return _TEST.search(path) is not None


def module_of(path: str) -> str:
    """The path as an import spells it: with no suffix, and a package by its folder."""
    folder, _, name = path.rpartition("/")
    stem = name.rpartition(".")[0] or name
    return folder if stem in _FOLDER_ENTRIES else path[: len(path) - len(name)] + stem


def name_of(path: str) -> str:
    return module_of(path).rpartition("/")[2]


def tested_name(test_path: str) -> str:
    return _TEST_AFFIX.sub("", name_of(test_path))


class Modules:
    """Finds the file that a reference means, without knowing the project's source roots or aliases."""

    def __init__(self, paths: Iterable[str]) -> None:
        self._by_name: defaultdict[str, list[str]] = defaultdict(list)
        for path in paths:
            self._by_name[name_of(path)].append(path)

    def called(self, name: str) -> list[str]:
        return self._by_name.get(name, [])

    def resolve(self, importer: str, reference: str) -> str | None:
        folder = posixpath.dirname(importer)
        is_relative = reference.startswith(".")
        target = posixpath.normpath(posixpath.join(folder, reference)) if is_relative else reference.lstrip("@~/")
        # TypeScript imports `./cart.js` to mean `cart.ts`, so the suffix is tried both as given and dropped.
        for module in (target, module_of(target)):
            found = [
                path
                for path in self.called(module.rpartition("/")[2])
                if path != importer and _reaches(importer, module, path, is_relative)
            ]
            if found:
                return min(found, key=lambda path: _distance(importer, target, path))
        return None


def _reaches(importer: str, module: str, path: str, is_relative: bool) -> bool:
    candidate = module_of(path)
    if importer.endswith(".py") and not path.endswith((".py", ".pyi")):
        return False
    if candidate == module or is_relative or not candidate.endswith(f"/{module}"):
        return candidate == module
    # A bare `json` or `react` is a library, unless a file of that name lies beside the importer or in a source root.
    root = candidate.removesuffix(module).rstrip("/")
    return "/" in module or root in (posixpath.dirname(importer), "src", "lib")


def _distance(importer: str, target: str, path: str) -> tuple[bool, bool, int, int, str]:
    shared = len(posixpath.commonpath([importer, path]))
    return not path.endswith(target), suffix_of(path) != suffix_of(importer), -shared, len(path), path
