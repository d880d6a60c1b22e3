"""Notices changes that make existing tests weaker. Adding tests is never one."""

import ast
import re
import warnings
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from pilot.checks.results.evidence import shorten
from pilot.checks.stack_detection import is_test_file
from pilot.checks.suite.runner_settings import changed_settings
from pilot.files.file import Change, File

_SKIP = re.compile(
    r"\bmark\.(?:skip|skipif|xfail)\b|\bpytest\.(?:skip|xfail|importorskip|exit)\b|\b[sS]kipTest\b|\bexpectedFailure\b"
    r"|(?:@|unittest\.)skip(?:If|Unless)?\b|\b__test__\b"
    r"|\b(?:it|test|describe|suite|t)\.(?:skip|skipIf|runIf|todo|fails|failing)\b"
    r"|\b[xf](?:it|describe|test)\(|\b(?:skip|todo|only): *(?!false)\S|\b(?:it|test|describe|suite)\.only\b"
    r"|\bt\.Skip\w*|#\[ignore|@Disabled|@Ignore|\b(?:sys\.|os\._|process\.)exit\(0?\)"
)
_SILENCES_OTHERS = re.compile(r"only|\bf(?:it|describe)\(|exit")
_ASSERTION = re.compile(r"\b(?:assert\w*!?|expect|require\.\w+|should|t\.(?:Error|Fatal)f?|raises|warns|fail)\b *[(.]")
_TEST_START = re.compile(
    r"""\b(?:[xf]?it|x?test)(?:\.\w+)?\(\s*(['"`])(.+?)\1"""
    r"""|\bfunc (Test\w+)|(?:#\[test\]|@Test)[^(]*?(\w+)\(|\bdef (test\w*)"""
)
_COMMENT = re.compile(r"""("(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*')|//[^\n]*|/\*.*?\*/""", re.DOTALL)
_TEST_CODE = (".py", ".js", ".jsx", ".mjs", ".cjs", ".ts", ".tsx", ".go", ".rs", ".java", ".kt", ".rb", ".cs", ".php")
_OUTSIDE = ""


@dataclass
class _Part:
    """A test, or what a file holds outside its tests. Claims and escapes are normalised source text."""

    claims: Counter[str] = field(default_factory=Counter)
    escapes: Counter[str] = field(default_factory=Counter)


def weakenings(changes: Sequence[Change]) -> list[str]:
    """Plain descriptions, each starting with a path. A test that moves to another file unchanged is not one."""
    found = []
    versions = {
        change.path: (_parts(change.path, _text(change.before)), _parts(change.path, _text(change.after)))
        for change in changes
        if is_test_file(change.path) or change.path.endswith(".rs")
    }
    arrived = {name: part for old, new in versions.values() for name, part in new.items() if name not in old}
    contents = {change.after.data for change in changes if change.after and is_test_file(change.path)}
    for change in changes:
        notes = changed_settings(change.path, _text(change.before), _text(change.after))
        if change.before and change.before.data.strip() and change.path in versions:
            old, new = versions[change.path]
            if not change.path.endswith(_TEST_CODE):
                if change.before.data not in contents and not change.path.endswith((".md", ".pyc")):
                    notes.append(f"data that tests use is {'changed' if change.after else 'deleted'}")
            else:
                losses = list(_losses(old, new, arrived, in_tests=is_test_file(change.path)))
                notes += ["the test file is deleted"] if losses and not change.after else losses
        found += [f"{change.path}: {note}" for note in dict.fromkeys(notes)]
    return found


def _text(file: File | None) -> str:
    return file.data.decode("utf-8-sig", "replace").replace("\r\n", "\n") if file else ""


def _losses(old: dict[str, _Part], new: dict[str, _Part], arrived: dict[str, _Part], in_tests: bool) -> Iterator[str]:
    for name, before in old.items():
        after = new.get(name) or arrived.get(name)
        if after is None:
            if not (before.claims and before in arrived.values()):
                yield f"the test {name} is removed"
        elif name != _OUTSIDE or in_tests:
            place = f" in {name}" if name else ""
            for claim in before.claims - after.claims:
                yield f"`{shorten(claim, 100)}` is dropped or altered{place}"
            for escape in after.escapes - before.escapes:
                yield f"`{shorten(escape, 100)}` is added{place}"
    for name in sorted(new.keys() - old.keys()):
        for escape in filter(_SILENCES_OTHERS.search, new[name].escapes):
            yield f"`{escape}` is added in {name}, so other tests do not run"


def _parts(path: str, source: str) -> dict[str, _Part]:
    if path.endswith(".py"):
        try:
            with warnings.catch_warnings(action="ignore"):
                return _python_parts(ast.parse(source))
        except (SyntaxError, ValueError, RecursionError):
            return _broken_python_parts(source)
    return _text_parts(source)


def _python_parts(module: ast.Module) -> dict[str, _Part]:
    parts = {_OUTSIDE: _Part()}

    def visit(body: list[ast.stmt], prefix: str) -> None:
        for node in body:
            if isinstance(node, ast.ClassDef):
                for decorator in node.decorator_list:
                    parts[_OUTSIDE].escapes.update(_SKIP.findall(f"@{ast.unparse(decorator)}"))
                visit(node.body, f"{prefix}{node.name}.")
            elif isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef) and node.name.startswith("test"):
                # Of two tests with one name, only the later runs.
                parts[prefix + node.name] = _python_test(node)
            else:
                parts[_OUTSIDE].claims.update(_python_assertions(node))
                parts[_OUTSIDE].escapes.update(_SKIP.findall(ast.unparse(node)))

    visit(module.body, "")
    return parts


def _python_assertions(tree: ast.AST) -> Iterator[str]:
    for node in ast.walk(tree):
        if isinstance(node, ast.Assert):
            yield f"assert {ast.unparse(node.test)}"
        elif isinstance(node, ast.Call) and _ASSERTION.search(f"{ast.unparse(node.func).rpartition('.')[2]}("):
            yield ast.unparse(node)


def _python_test(test: ast.FunctionDef | ast.AsyncFunctionDef) -> _Part:
    part = _Part(Counter(_python_assertions(test)), Counter(_SKIP.findall(ast.unparse(test))))
    names = set(re.findall(r"\w+", " ".join(part.claims)))
    for decorator in test.decorator_list:
        if isinstance(decorator, ast.Call) and ast.unparse(decorator.func).endswith("parametrize"):
            for cases in decorator.args[1:2]:
                part.claims.update(map(ast.unparse, cases.elts if isinstance(cases, ast.List | ast.Tuple) else [cases]))
    pending: list[ast.AST] = list(test.body)
    while pending:
        node = pending.pop()
        if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef):
            continue
        pending += ast.iter_child_nodes(node)
        if isinstance(node, ast.Return):
            part.escapes["return"] += 1
        elif isinstance(node, ast.If | ast.Try) and any(_python_assertions(node)):
            if isinstance(node, ast.If) or node.handlers:
                part.escapes["if" if isinstance(node, ast.If) else "try"] += 1
        elif isinstance(node, ast.Assign) and ast.unparse(node.targets[0]) in names and _is_literal(node.value):
            part.claims[ast.unparse(node)] += 1
    return part


def _is_literal(node: ast.expr) -> bool:
    return not any(isinstance(child, ast.Name) for child in ast.walk(node))


def _broken_python_parts(source: str) -> dict[str, _Part]:
    """What can be read of a file that does not parse, one top-level statement or method at a time."""
    parts = {_OUTSIDE: _Part()}
    owner = ""
    for piece in re.split(r"^(?=(?:    )?(?:async )?def test|class )", source, flags=re.MULTILINE):
        if heading := re.match(r"class (\w+)", piece):
            owner = heading[1]
        elif start := re.match(r"( *)(?:async )?def (\w+)", piece):
            part = parts.setdefault(f"{owner}.{start[2]}" if start[1] else start[2], _Part())
            for line in piece.split("\n"):
                try:
                    part.claims.update(_python_assertions(ast.parse(line.strip())))
                except (SyntaxError, ValueError, RecursionError):
                    continue
    return parts


def _text_parts(source: str) -> dict[str, _Part]:
    source = _COMMENT.sub(lambda match: match[1] or "", source)
    starts = list(_TEST_START.finditer(source))
    names = [_OUTSIDE, *(next(filter(None, start.groups()[1:])) for start in starts)]
    edges = [0, *(start.start() for start in starts), len(source)]
    parts: dict[str, _Part] = {}
    for name, begin, end in zip(names, edges, edges[1:], strict=False):
        part = parts.setdefault(name, _Part())
        text = source[begin:end]
        part.claims.update(_statement(text, assertion.start()) for assertion in _ASSERTION.finditer(text))
        part.escapes.update(_SKIP.findall(text))
        part.escapes.update(re.findall(r"\breturn(?= *(?:;|$))", text, re.MULTILINE))
    return parts


def _statement(text: str, start: int) -> str:
    """The call that starts here and those chained to it, whatever its layout and its quotes."""
    depth = 0
    end = len(text)
    for token in re.compile(r""""(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*'|[(\[{}\]);]|\n(?!\s*\.)""").finditer(
        text, start
    ):
        depth += (token[0] in "([{") - (token[0] in ")]}")
        if depth < 0 or (depth == 0 and token[0] in ";\n"):
            end = token.start()
            break
    compact = re.sub(r" ?([^\w\s\"]) ?", r"\1", " ".join(text[start:end].replace("'", '"').split()))
    return re.sub(r",(?=[)\]}])", "", compact)
