"""Has Pilot or mini-swe-agent build one web app, for a judge to compare the two.

    python benchmarks/webapps.py FILE ID --agent pilot|mini --out DIR --model PROVIDER:NAME [--base-url URL]

FILE has a JSON object on each line, with an `id` and a `description`. The agent gets that description and nothing else.
DIR/ID-AGENT keeps the app and the logs. docs/benchmarks.md says how the apps are judged.
"""

import argparse
import json
import signal
from pathlib import Path

from growth_agents import Mini, Pilot
from harness import exit_with

from pilot.base.errors import UsageError

AGENTS = {"pilot": Pilot, "mini": Mini}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    add = parser.add_argument
    add("file", type=Path)
    add("id")
    add("--agent", choices=AGENTS, required=True)
    add("--out", type=Path, metavar="DIR", required=True)
    add("--model", required=True, help="PROVIDER:NAME")
    add("--base-url", metavar="URL")
    parser.set_defaults(attempts=None, timeout=6 * 3600)
    options = parser.parse_args()
    apps = [json.loads(line) for line in options.file.read_text("utf-8").splitlines() if line.strip()]
    descriptions = {app["id"]: app["description"] for app in apps}
    if options.id not in descriptions:
        raise UsageError(f"{options.file} has no app {options.id}. It has: {', '.join(descriptions)}")
    root = options.out.resolve() / f"{options.id}-{options.agent}" / "app"
    if root.exists():
        raise UsageError(f"{root} exists already. Name another --out.")
    root.mkdir(parents=True)
    # So that the agent is stopped too, even from a background job, whose children would ignore SIGINT.
    for stop in (signal.SIGINT, signal.SIGTERM):
        signal.signal(stop, signal.default_int_handler)
    attempt = AGENTS[options.agent](options).attempt(descriptions[options.id], root, is_first=True)
    print(attempt.model_dump_json())
    return 0 if attempt.finished else 1


if __name__ == "__main__":
    exit_with(main)
