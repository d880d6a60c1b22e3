"""How a project writes its commit messages, as its log and its own rules show."""

import json
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress

from pilot.base.data import Data
from pilot.base.text import clipped, one_line
from pilot.git.commits import Commit, commits
from pilot.git.entries import LINK, SUBMODULE, tree_entries
from pilot.git.repository import Repository

_TYPED = re.compile(r"(?:feat|fix|docs|style|refactor|perf|tests?|build|ci|chore|revert)(?:\([^)]*\))?!?: ")
_PREFIXED = re.compile(r"[\w./-]+(?:\([^)]*\))?!?: ")
_SAYS_NOTHING = re.compile(r"(?i)(?:revert|reapply|merge|fixup!|squash!|wip|initial commit|bump|release|v?\d+\.\d)")
_NUMBER_FROM_MERGING = re.compile(r" \(#\d+\)$")
_NAMES_CONVENTIONAL = re.compile(r"(?i)config-conventional|conventional[ -]commits")
_SPURNS_CONVENTIONAL = re.compile(r"(?i)(?:\b(?:no|not|never|avoid)|n['’]t)\b[^.]{0,30}conventional[ -]commits")
_ON_COMMITS = re.compile(r"(?i)commit (?:messages?|subjects?|titles?)|conventional[ -]commits")
_LINTERS = (
    *(f"commitlint.config.{ending}" for ending in ("js", "cjs", "mjs", "ts", "cts", "mts")),
    *(f".commitlintrc{ending}" for ending in ("", ".json", ".yaml", ".yml", ".js", ".cjs", ".mjs", ".ts")),
    ".gitlint",
    ".gitmessage",
)
_GUIDES = ("AGENTS.md", "CLAUDE.md", "CONTRIBUTING.md", ".github/CONTRIBUTING.md")
_COMMITS_READ = 40
_MOST_SUBJECTS = 6
_RULE_CHARACTERS = 900


class Convention(Data):
    subjects: tuple[str, ...] = ()
    rules: str = ""
    is_typed: bool = False
    """Whether subjects begin with a type, as in Conventional Commits."""
    is_lower_case: bool = False

    def fitted(self, subject: str, kind: str) -> str:
        """`kind` is the type that it gets if it needs one."""
        if _PREFIXED.match(subject):
            return subject
        # A name such as README or parseArgs keeps its case.
        is_a_word = re.match(r"[A-Z][a-z]*(?: |$)", subject)
        if is_a_word and self.is_lower_case:
            subject = subject[0].lower() + subject[1:]
        return f"{kind}: {subject}" if self.is_typed else subject


def convention_of(repository: Repository) -> Convention:
    head = repository.position().head
    if head is None:
        return Convention()
    subjects = _subjects(commits(repository.git, head, "--no-merges", f"--max-count={_COMMITS_READ}"))
    rules = "\n".join(_rules(repository, head))
    is_demanded = bool(_NAMES_CONVENTIONAL.search(rules)) and not _SPURNS_CONVENTIONAL.search(rules)
    typed = [subject for subject in subjects if _TYPED.match(subject)]
    is_typed = is_demanded or 2 * len(typed) > len(subjects)
    models = typed if is_typed else subjects
    lower = [subject for subject in models if _TYPED.sub("", subject, count=1)[:1].islower()]
    return Convention(
        subjects=tuple(models[:_MOST_SUBJECTS]),
        rules=clipped(rules, _RULE_CHARACTERS),
        is_typed=is_typed,
        is_lower_case=2 * len(lower) > len(models) if models else is_typed,
    )


def _subjects(log: Sequence[Commit]) -> list[str]:
    """People's, and only for want of those Pilot's own."""
    telling = [each for each in log if "[bot]" not in each.author and not _SAYS_NOTHING.match(each.subject)]
    chosen = [each for each in telling if each.step is None] or telling[:2]
    return list(dict.fromkeys(one_line(_NUMBER_FROM_MERGING.sub("", each.subject), 100) for each in chosen))


def _rules(repository: Repository, head: str) -> Iterator[str]:
    """From the project's folder and the top of the repository, as committed."""
    names = (*_LINTERS, "package.json", *_GUIDES)
    places = {path: name for name in names for path in (repository.from_top(name), name)}
    entries = tree_entries(repository.git, head, *places)
    for path, name in places.items():
        if path in entries and entries[path].mode not in (LINK, SUBMODULE):
            text = repository.git.run("cat-file", "blob", entries[path].sha).decode(errors="replace")
            if rule := " ".join(_on_commits(name, text).split()):
                yield f"{path}: {rule}"


def _on_commits(name: str, text: str) -> str:
    if name in _LINTERS:
        return text
    if name in _GUIDES:
        # A heading is read with what follows it, and each item of a list by itself.
        passages = re.split(r"\n\s*\n|\n(?=[-*] )", re.sub(r"(?m)^(#.*)\n\s*", r"\1 ", text))
        return " ".join(each for each in passages if _ON_COMMITS.search(each) or re.match(r"#+ Commit", each))
    with suppress(ValueError, KeyError, TypeError, RecursionError):
        return f"commitlint {json.dumps(json.loads(text)['commitlint'])}"
    return ""
