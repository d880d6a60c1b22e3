"""Offers a message that begins with "remember" as a line for the project's rules. No model is called."""

import re
from contextlib import suppress

from pilot.base.errors import Refused
from pilot.context.context import Context
from pilot.context.conversation import Conversation
from pilot.context.surroundings import is_beyond
from pilot.files.rules import RULE_NAMES
from pilot.schema.questions import Question, choose
from pilot.schema.state import State
from pilot.tools.draft import Draft
from pilot.tools.rules import Rulebook, tell_new_rules
from pilot.tools.tool import ToolContext

_REMEMBER = re.compile(
    r"\s*(?:please,?\s+)?remember(?:(?P<colon>(?:\s+this)?\s*[:：])|(?P<lead>\s*[,–—]|\s+(?:-|to|that)(?=\s))|\s)"
    r"\s*(?P<rule>\S.*)",
    re.IGNORECASE | re.DOTALL,
)
_SOUNDS_LIKE_A_RULE = re.compile(r"(?:always|never|not|don['’]t|do not|we|I|use|prefer)\b", re.IGNORECASE)


def remembered(message: str, state: State, context: Context) -> str:
    """What is left of the message to act on: nothing, if it was only a rule, and all of it, if it was none."""
    # Messages that waited together come as paragraphs. Further down in a job's own text, the word is only prose.
    paragraphs = re.split(r"\n\s*\n", message)
    most = 1 if message == state.job.text else len(paragraphs)
    left = [each for each in paragraphs[:most] if not _settled(each, state, context)] + paragraphs[most:]
    return message if left == paragraphs else "\n\n".join(left)


def requests_heard(state: State, context: Context) -> list[str]:
    """`context.messages()`, less those that were only rules."""
    return [left for message in context.messages() if (left := remembered(message, state, context))]


def heard_at_work(conversation: Conversation, agent: ToolContext) -> list[str]:
    """Likewise, for an agent whose prompt was written before any new rule."""
    messages = agent.context.messages()
    requests = [left for message in messages if (left := remembered(message, agent.state, agent.context))]
    if messages:
        tell_new_rules(conversation, agent.context, agent.draft)
    return requests


def _settled(paragraph: str, state: State, context: Context) -> bool:
    if not (said := _REMEMBER.match(paragraph)):
        return False
    rule, path = _as_line(said["rule"]), _file_for_rules(context)
    # "Remember to show the total" may be a feature. With nobody to ask, only the colon is taken for a rule.
    is_rule = said["colon"] or (not context.assumes_yes and (said["lead"] or _SOUNDS_LIKE_A_RULE.match(rule)))
    question = choose(
        f"Add this line to {path}, as a rule for the agents?",
        takes_text=False,
        yes="Yes, add it",
        both="Add it, and apply it to this task now" if state.work.task else "",
        request="No, this is a request for the app",
        edit="Reword the line",
        no="No, forget it",
    ).but(recommended="yes" if is_rule else "request")
    while (answer := context.ask(question.but(detail=rule))).choice == "edit":
        rule = _as_line(context.ask(Question(kind="text", text="Write the rule.", draft=rule)).text) or rule
        question = question.but(recommended="yes")
    if answer.choice in ("yes", "both"):
        _add(path, rule, context)
    elif answer.by == "default":
        context.note(f"That is taken as a request. To add a rule to {path} under --yes, begin with “remember:”.")
    return answer.choice in ("yes", "no")


def _add(path: str, rule: str, context: Context) -> None:
    try:
        if is_beyond(path):
            raise Refused("It lies outside the project's folder, where Pilot writes nothing.")
        if "[[REDACTED:" in rule:
            raise Refused("The line holds a secret.")
        context.files.add_rule(path, rule)
    except Refused as refusal:
        context.note(f"{path} is left as it is. {refusal} The line was: {rule}", warning=True)
        return
    context.surroundings.forget()
    context.note(f"{path} has the rule now. It counts as your own edit, so it is yours to commit.")


def _as_line(words: str) -> str:
    """A first word is given a capital only if it is surely a word, and no name of a command."""
    line = "".join(each for each in " ".join(words.split()) if each.isprintable() or each in "\u200c\u200d")
    return line[0].upper() + line[1:] if _SOUNDS_LIKE_A_RULE.match(line) else line


def _file_for_rules(context: Context) -> str:
    """The one that agents read in the project's folder; else a new one, named as the nearest above is."""
    book = Rulebook(context, Draft(context))
    if in_use := book.of_folder(""):
        return in_use[0].path
    for path in book.files_in(""):
        with suppress(Refused):
            return book.resolved(path)[0]
        return path
    above = next((path for folder in reversed(book.above_and_here()) for path in book.files_in(folder)), RULE_NAMES[0])
    return above.rpartition("/")[2]
