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
    lowered = path.lower()
    return ("test" in lowered or "spec" in lowered) and _TEST.search(path) is not None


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
        self._by_ending: defaultdict[str, list[str]] = defaultdict(list)
        for path in paths:
            self._by_ending[_ending(module_of(path))].append(path)

    def resolve(self, importer: str, reference: str) -> str | None:
        folder = importer.rpartition("/")[0]
        is_relative = reference.startswith(".")
        target = posixpath.normpath(posixpath.join(folder, reference)) if is_relative else reference.lstrip("@~/")
        # TypeScript imports `./cart.js` to mean `cart.ts`, so the suffix is tried both as given and dropped.
        for module in (target, module_of(target)):
            if is_relative:
                found = self._at(module)
            elif "/" in module:
                found = [path for path in self._like(module) if f"/{module_of(path)}".endswith(f"/{module}")]
            else:  # A bare `json` or `react` is a library, unless it lies beside the importer or in a source root.
                found = [path for root in (folder, "", "src", "lib") for path in self._at(posixpath.join(root, module))]
            if found := [path for path in found if _can_import(importer, path)]:
                return min(found, key=lambda path: _distance(importer, target, path))
        return None

    def _like(self, module: str) -> list[str]:
        return self._by_ending.get(_ending(module), [])

    def _at(self, module: str) -> list[str]:
        return [path for path in self._like(module) if module_of(path) == module]


def _ending(module: str) -> str:
    return "/".join(module.rsplit("/", 2)[-2:])


def _can_import(importer: str, path: str) -> bool:
    return path != importer and (not importer.endswith(".py") or path.endswith((".py", ".pyi")))


def _distance(importer: str, target: str, path: str) -> tuple[bool, bool, int, int, str]:
    shared = len(posixpath.commonprefix([importer, path]))
    return not path.endswith(target), suffix_of(path) != suffix_of(importer), -shared, len(path), path
