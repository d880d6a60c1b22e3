"""A step in the browser as a line of text. One table serves for reading and for writing."""

import re
from functools import cache

from pilot.checks.script.values import STRING, quoted, read_text
from pilot.schema.examples import Action, BrowserAction
from pilot.schema.pages import SCREENS

FORMS: dict[Action, str] = {
    "open": "open PATH",
    "reload": "reload",
    "fill": "fill[ TARGET] with TEXT",
    "select": "select TEXT[ in TARGET]",
    "check": "check[ TARGET]",
    "uncheck": "uncheck[ TARGET]",
    "click": "click[ TARGET]",
    "hover": "hover[ TARGET]",
    "press": "press WORD[ in TARGET]",
    "upload": "upload WORD[ to TARGET]",
    "download": "download[ TARGET][ containing TEXT]",
    "drag": "drag TARGET to PLACE",
    "width": "width SCREEN",
    "dismiss_dialog": "dialog dismiss",
    "answer_dialog": "dialog TEXT",
    "expect_text": "see TEXT[ in TARGET]",
    "expect_no_text": "see no TEXT[ in TARGET]",
    "expect_value": "see[ TARGET] has TEXT",
    "expect_checked": "see[ TARGET] checked",
    "expect_unchecked": "see[ TARGET] unchecked",
    "expect_visible": "see[ TARGET] visible",
    "expect_count": "see NUMBER[ of TARGET]",
    "expect_url": "see url PATH",
    "expect_style": "see[ TARGET] style PROPERTY TEXT",
}
_SHORT_FORMS: list[tuple[Action, str, str]] = [
    ("expect_visible", "see TARGET", ""),
    ("expect_count", "see no TARGET", "0"),
]
_ROLES = (
    "alert|alertdialog|article|banner|button|cell|checkbox|columnheader|combobox|complementary|contentinfo|dialog|"
    "figure|form|grid|gridcell|group|heading|img|link|list|listbox|listitem|log|main|menu|menuitem|meter|navigation|"
    "option|paragraph|progressbar|radio|radiogroup|region|row|rowheader|search|searchbox|slider|spinbutton|status|"
    "switch|tab|table|tablist|tabpanel|textbox|timer|toolbar|tooltip|tree|treeitem"
)
_SLOTS = {
    "TARGET": rf"(?:(?P<role>{_ROLES})(?: (?P<name>{STRING}))?|(?P<label>{STRING}))",
    "PLACE": rf"(?:(?P<to_role>{_ROLES})(?: (?P<to_name>{STRING}))?|(?P<to_label>{STRING}))",
    "SCREEN": rf"(?P<value>{'|'.join(SCREENS)})",
    "PROPERTY": r"(?P<style>[a-z-][\w-]*)",
    "TEXT": rf"(?P<value>{STRING})",
    "WORD": rf'(?P<value>{STRING}|[^\s"]+)',
    "PATH": rf'(?P<value>{STRING}|[^\s"]+)',
    "NUMBER": r"(?P<value>[0-9]+|\{\{\w+\}\})",
}
_SLOT = re.compile("|".join(_SLOTS))


def read_action(line: str) -> BrowserAction | None:
    for action, form, usual in [*((action, form, "") for action, form in FORMS.items()), *_SHORT_FORMS]:
        if found := _pattern(form).fullmatch(line):
            parts = {name: read_text(text) for name, text in found.groupdict().items() if text}
            return BrowserAction(
                action=action,
                target=_read_target(parts),
                value=_read_target(parts, "to_") or parts.get("value", usual),
                within=parts.get("within", ""),
                style=parts.get("style", ""),
            )
    return None


def _read_target(parts: dict[str, str], prefix: str = "") -> str:
    role, name, label = (parts.get(prefix + part, "") for part in ("role", "name", "label"))
    return f'{role} "{name}"' if role else label


def forms_of(verb: str) -> list[str]:
    """The ways to write a line that starts with this word."""
    plain = (re.sub(r"[][]", "", form) for form in FORMS.values() if re.match(rf"{re.escape(verb)}\b", form))
    shown = {"TEXT": '"text"', "TARGET": '"label"', "PLACE": '"label"', "SCREEN": "|".join(SCREENS)}
    return [_SLOT.sub(lambda slot: shown.get(slot[0], slot[0]), form) for form in plain if verb]


@cache
def _pattern(form: str) -> re.Pattern[str]:
    optional = form.replace("[", "(?:").replace("]", ")?")
    pattern = _SLOT.sub(lambda slot: _SLOTS[slot[0]], optional) + rf"(?: within (?P<within>{STRING}))?"
    return re.compile(pattern.replace(" ", " +"))


def write_action(step: BrowserAction) -> str:
    target, value = step.target, step.value
    if not value and step.action in ("open", "expect_url", "expect_text", "expect_no_text"):
        target, value = "", target
    word = value if re.fullmatch(r'[^\s"]+', value) and value.isprintable() else quoted(value)
    slots = {"TARGET": _target(target), "TEXT": quoted(value), "WORD": word, "PATH": word, "NUMBER": value.strip()}
    slots |= {"PLACE": _target(value), "SCREEN": value, "PROPERTY": step.style}

    def if_given(part: re.Match[str]) -> str:
        return part[1] if (target if "TARGET" in part[1] else value) else ""

    form = re.sub(r"\[(.*?)\]", if_given, FORMS[step.action])
    line = _SLOT.sub(lambda slot: slots[slot[0]], form)
    return f"{line} within {quoted(step.within)}" if step.within else line


def _target(target: str) -> str:
    if explicit := re.fullmatch(rf'({_ROLES}) "(.*)"', target, re.DOTALL):
        return f"{explicit[1]} {quoted(explicit[2])}" if explicit[2] else explicit[1]
    return quoted(target)
