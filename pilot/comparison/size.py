"""How much code each side has, and how tangled it is."""

from collections.abc import Iterable

from pilot.base.data import Data
from pilot.checks.complexity import MOST_PATHS, complexities, is_written_text, text_of
from pilot.checks.stack_detection import is_test_file
from pilot.comparison.sides import Both
from pilot.store.content import Content, Tree

_PROSE = (".md", ".rst", ".txt")


class Size(Data):
    files: int
    code_lines: int
    test_lines: int
    functions: int
    mean_complexity: float
    most_complexity: int
    tangled_functions: int


class _Measured:
    def __init__(self, content: Content, tree: Tree, paths: Iterable[str]) -> None:
        texts = {path: text_of(content.file(tree[path])) for path in paths if not path.endswith(_PROSE)}
        self.lines = {
            path: sum(bool(line.strip()) for line in text.split("\n"))
            for path, text in texts.items()
            if is_written_text(path, text)
        }
        self.complexities = complexities(texts)


def sizes(content: Content, a: str, b: str) -> Both[Size]:
    """The files that both have are measured once."""
    trees = content.tree(a), content.tree(b)
    alike = {path for path, entry in trees[0].items() if trees[1].get(path) == entry}
    shared = _Measured(content, trees[0], alike)
    return Both(*(_size(len(tree), shared, _Measured(content, tree, tree.keys() - alike)) for tree in trees))


def _size(files: int, shared: _Measured, own: _Measured) -> Size:
    lines, found = shared.lines | own.lines, [*shared.complexities, *own.complexities]
    test_lines = sum(count for path, count in lines.items() if is_test_file(path))
    return Size(
        files=files,
        code_lines=sum(lines.values()) - test_lines,
        test_lines=test_lines,
        functions=len(found),
        mean_complexity=round(sum(found) / len(found), 1) if found else 0,
        most_complexity=max(found, default=0),
        tangled_functions=sum(each > MOST_PATHS for each in found),
    )
