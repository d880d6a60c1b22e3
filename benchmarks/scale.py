"""One small scripted task in projects of growing size: model calls, prompt text, and the size of the record.

Prompt text is every message of every request, with the tool and decision schemas. A request's cacheable part is the
longest beginning that it shares with an earlier request; a second task follows the first to show what carries over.
"""

import argparse
import json
import sqlite3
from contextlib import closing
from os.path import commonprefix
from pathlib import Path
from typing import Any

from synthetic import PILOT, make_project, measured, private_folder, record_bytes, small_task

# The first request sorts the user's words into tasks. The count runs from the Developer to the commit.
_BEFORE_DEVELOPER = 1
_HEADINGS = "files|calls to adopt|calls|prompt characters|of them schemas|with the split|cacheable|next task"


def schemas(request: dict[str, Any]) -> str:
    return "".join(
        json.dumps(request[part], separators=(",", ":")) for part in ("tools", "response_format") if part in request
    )


def text_of(request: dict[str, Any]) -> str:
    """In the order in which providers cache it."""
    calls = (json.dumps(each["tool_calls"]) if "tool_calls" in each else "" for each in request["messages"])
    said = (each.get("content") or "" for each in request["messages"])
    return schemas(request) + "".join(words + called for words, called in zip(said, calls, strict=True))


def cacheable_share(texts: list[str], earlier: list[str]) -> float:
    shared = sum(
        max((len(commonprefix([text, other])) for other in [*earlier, *texts[:index]]), default=0)  # noqa: RUF071
        for index, text in enumerate(texts)
    )
    return shared / sum(map(len, texts))


def row(root: Path, files: int, prompts: Path | None) -> list[str]:
    size = make_project(root, files)
    measured([PILOT, "init"], root)
    with closing(sqlite3.connect(root / ".pilot" / "pilot.db")) as database:
        [(calls_to_adopt,)] = database.execute("SELECT count(*) FROM calls")
    _, requests = small_task(root)
    stored = record_bytes(root)
    _, next_requests = small_task(root, "farewell")
    whole = [text_of(request) for request in requests]
    texts, next_texts = whole[_BEFORE_DEVELOPER:], [text_of(each) for each in next_requests[_BEFORE_DEVELOPER:]]
    if prompts:
        prompts.mkdir(parents=True, exist_ok=True)
        (prompts / f"{files}.json").write_text(json.dumps(requests + next_requests, indent=1))
    of_schemas = sum(len(schemas(request)) for request in requests[_BEFORE_DEVELOPER:])
    counts = (files, calls_to_adopt, len(texts), sum(map(len, texts)), of_schemas, sum(map(len, whole)))
    shares = (cacheable_share(texts, []), cacheable_share(next_texts, texts))
    return [*(f"{n:,}" for n in counts), *(f"{n:.0%}" for n in shares), *(f"{n / 1e6:.2f} MB" for n in (size, stored))]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--files", type=int, nargs="+", default=[20, 200, 2000, 20_000], metavar="N")
    parser.add_argument("--prompts", type=Path, metavar="DIR", help="keep the requests there")
    options = parser.parse_args()
    headings = [*_HEADINGS.split("|"), "project", "record"]
    print(f"| {' | '.join(headings)} |\n{'|---' * len(headings)}|")
    with private_folder() as folder:
        for files in options.files:
            print(f"| {' | '.join(row(folder / str(files), files, options.prompts))} |", flush=True)


if __name__ == "__main__":
    main()
