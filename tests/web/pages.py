"""Reads the inspector's pages without a browser, and writes history that would take long to build."""

import html
import re
from contextlib import contextmanager

from pilot.project.project import writing


def words(markup):
    return " ".join(html.unescape(re.sub("<[^>]+>", " ", markup)).split())


def part(page, name):
    """The markup of a section, by its id or its label."""
    return re.search(rf'<section[^>]*"{name}"[^>]*>(.*?)</section>', page, re.DOTALL)[1]


def sign(page):
    return re.search(r'id="connection"[^>]*>(.*?)<', page)[1]


def rows(page):
    """The markup of each step in the graph, newest first."""
    return {int(step): row for step, row in re.findall(r'<li id="s(\d+)"(.*?)</li>', page, re.DOTALL)}


def link(page, relation):
    return re.search(rf'rel="{relation}"[^>]* href="(.*?)"', page)[1]


@contextmanager
def history_of(pilot):
    with writing(pilot.root) as project, project.record.transaction():
        yield project.record.history


def add_steps(pilot, count):
    with history_of(pilot) as history:
        for _ in range(count):
            history.branch.step_id = history.child_of(history.head, "check", "Pilot").id
        return history.branch.step_id


def add_branches(pilot, count):
    """Each forks at a step of its own, and they grow in turns, so that all are in sight at once."""
    with history_of(pilot) as history:
        current = history.branch.name
        ends = [history.child_of(history.step(step), "check", "Pilot") for step in range(2, count + 2)]
        for number, end in enumerate(ends):
            history.add_branch(f"side-{number}", history.child_of(end, "check", "Pilot"))
        history.set_fact("branch", current)
