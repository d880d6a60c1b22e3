"""Pilot's questions as an editor can put them: as buttons, or as a message that the next prompt answers.

A client may press a button by itself. To "approve all" it takes an allowing one, or else the first; to "deny all" it
takes the first that rejects. Neither must agree to more than --yes would.
"""

import re

from acp import schema

from pilot.acp.markdown import bold, bullets, fenced, paragraphs, plain
from pilot.base.errors import UsageError
from pilot.schema.questions import Option, Question

IN_CHAT = "in-chat"
# Where one of these is recommended, it would mislead to show it as the button that allows.
_REFUSALS = ("decline", "refuse", "keep", "leave", "no", "stop")
_NEEDS_TERMINAL = "run"
_FENCED = re.compile(r"(`{3,})[^`\n]*\n(.*\n)\1", re.DOTALL)


def is_chat_prompt(question: Question) -> bool:
    return question.recall is not None


def has_buttons(question: Question) -> bool:
    """Only a person may answer when Pilot is stuck, and only typed words are sure to come from one."""
    return question.kind in ("one", "hunks") and not question.stuck


def buttons(question: Question) -> list[schema.PermissionOption]:
    others = [
        schema.PermissionOption(option_id=each.id, name=each.label, kind="reject_once")
        for each in sorted(_offered(question), key=lambda each: each.id != question.recommended)
    ]
    name = "Answer in my own words" if question.takes_text else "Answer later"
    in_chat = schema.PermissionOption(option_id=IN_CHAT, name=name, kind="reject_once")
    if others[0].option_id != question.recommended:
        return [in_chat, *others]
    if question.recommended in _REFUSALS:
        return [*others, in_chat]
    return [others[0].model_copy(update={"kind": "allow_once"}), in_chat, *others[1:]]


def about(question: Question) -> str:
    """All but the question's first line."""
    is_diff = question.kind == "hunks" or question.detail.startswith(("---", "- ", "diff "))
    return paragraphs(
        plain(question.text.partition("\n")[2]),
        fenced(question.detail, "diff" if is_diff else ""),
        plain(f"Last time: {question.earlier}") if question.earlier else "",
    )


def in_words(question: Question) -> str:
    if question.kind == "secret":
        return paragraphs(
            bold(question.text.partition(" Enter it")[0]),
            plain(question.detail),
            "Do not type it here: the editor keeps this chat. Put it into `.env` as `NAME=value` and send `/resume`, "
            "or send `/skip` to go on without it.",
        )
    return paragraphs(bold(question.text.partition("\n")[0]), about(question), how_to_answer(question))


def how_to_answer(question: Question) -> str:
    if question.draft:
        reply = "Reply with the whole text as it should be, or send `/skip` to leave it as it is."
        return paragraphs(fenced(question.draft), reply)
    if question.kind == "text":
        return "Reply in your own words, or send `/skip`."
    recommended = (question.recommended or "").split(",")
    options = (f"`{each.id}` {each.label}" + " (recommended)" * (each.id in recommended) for each in _offered(question))
    if question.kind == "many":
        return paragraphs(bullets(options), "Reply with any of these, joined by commas, or with `none`.")
    return paragraphs(bullets(options), f"Reply with one of these{', or in your own words' * question.takes_text}.")


def answer_in(message: str, question: Question) -> str:
    """What to hand to the engine. Raises UsageError for a message that is no answer."""
    typed = message.strip()
    if question.draft and (block := _FENCED.fullmatch(typed)):
        return block[2]
    if question.draft:
        return message.strip("\n") + "\n" * question.draft.endswith("\n")
    if question.kind == "one" and question.read(typed).choice == _NEEDS_TERMINAL:
        raise UsageError("The app needs a terminal. Start it there with `pilot run`, and then answer here.")
    question.read(typed)
    return typed


def _offered(question: Question) -> list[Option]:
    return [each for each in question.options if each.id != _NEEDS_TERMINAL]
