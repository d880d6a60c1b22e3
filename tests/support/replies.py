"""What each role says, for scripts."""

import json

from tests.support.scripted import Reply


def decision(role, **fields):
    return Reply(role, json.dumps(fields))


def questions(*asked, role="Spec Writer"):
    return decision(role, questions=[{"question": question, "options": options} for question, *options in asked])


def interview(*asked):
    return questions(*asked, role="between a user")


def example(requirement, args, output, from_user=False):
    return scripted(requirement, f"$ {args} -> {json.dumps(output)}", title=args, from_user=from_user)


def scripted(requirement, script, title="An example", from_user=False):
    return {"title": title, "requirements": requirement.split(), "from_user": from_user, "script": script}


def spec(requirements, *examples, name="Calculator", first=1, **more):
    numbered = [{"id": f"R{n}", "text": text, "source": text} for n, text in enumerate(requirements, first)]
    fields = {"name": name, "summary": "Does sums.", "interface": "", "requirements": numbered, "examples": examples}
    return decision("Spec Writer", **fields | more)


def task(title, requirements="", examples="", files="", needs=()):
    lists = {"requirements": requirements.split(), "examples": examples.split(), "files": files.split()}
    return {"title": title, "details": f"{title}, with tests.", "needs": needs, **lists}


def choice(topic, chosen, *others):
    return {"topic": topic, "chosen": chosen, "why": "It is the plainest.", "others": others}


LOOK = choice("Look", "Calm, in shades of green.")


def plan(*tasks, decisions=(), programs=(), reverses="", ignore=(), **stack):
    stack = {"language": "Python", "run": "python3 calc.py", **stack}
    fields = {"decisions": decisions, "programs": programs, "ignore": ignore, "reverses": reverses}
    return decision("Architect", stack=stack, tasks=tasks, **fields)


def call(tool, /, **arguments):
    return tool, arguments


def write(path, text):
    return call("write_file", path=path, text=text)


def edit(path, search, replacement):
    return call("edit_file", path=path, search=search, replacement=replacement)


def developer(*calls):
    return Reply("Developer", calls=list(calls))


def develops(*calls, summary="It works now.", **more):
    paths = dict.fromkeys(given["path"] for _, given in calls if "path" in given)
    files = [{"path": path, "why": "Holds the code."} for path in paths]
    return developer(*calls, call("finish", summary=summary, files=files, how_to_try="Run it.", **more))


def hunks(*verdicts):
    """A number stands for that many hunks, all applied."""
    if isinstance(verdicts[0], int):
        verdicts = ["apply: It serves the task."] * verdicts[0]
    pairs = [verdict.split(": ", 1) for verdict in verdicts]
    return decision(
        "Hunk Reviewer", verdicts=[{"hunk": n, "verdict": v, "reason": r} for n, (v, r) in enumerate(pairs, 1)]
    )


def review(*objections, **more):
    return decision("Task Reviewer", assessment="It does the task.", objections=objections, **more)


def built(*calls):
    """A task that goes straight through, each call making one hunk."""
    return [develops(*calls), hunks(len(calls)), review()]


def debugger(*calls):
    return Reply("Debugger", calls=list(calls))


def diagnosis(hypothesis, *titles):
    fixes = [{"title": title, "plan": f"{title}."} for title in titles]
    return debugger(call("state_hypothesis", hypothesis=hypothesis), call("list_fixes", fixes=fixes))


def fix(path, search, replacement):
    edits = [{"path": path, "search": search, "replacement": replacement}]
    return debugger(call("write_fix", edits=edits, summary=f"Changed {path}."))


def requests(*singles):
    """Each is "kind: text"; a kind that ends in "!" alters the spec or the plan."""
    pairs = [single.split(": ", 1) for single in singles]
    listed = [{"text": text, "kind": kind.rstrip("!"), "replans": kind.endswith("!")} for kind, text in pairs]
    return decision("between a user", requests=listed)


def wrong_turn(marker="", instead="", lesson="No earlier decision explains it."):
    return decision("Architect", marker=marker, instead=instead, lesson=lesson)


def tester(*calls):
    return Reply("Tester", calls=list(calls))


def uses(script, **options):
    return call("use_app", script=script, **options)


def reports(*findings, suggestions=()):
    """Each finding is a title and a script."""
    claims = [{"title": title, "wrong": f"Not so: {title}.", "script": script} for title, script in findings]
    return tester(call("report", summary="I tried it all.", findings=claims, suggestions=suggestions))
