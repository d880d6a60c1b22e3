"""What the Spec Writer writes: only what is new or different. It is checked, and made a change of the spec."""

import re
from typing import Literal

from pydantic import Field

from pilot.base.data import Data
from pilot.base.errors import Refused
from pilot.checks.script import (
    expand,
    expects_refusal,
    has_upgrade,
    parse_script,
    script_of,
    setups_used,
    stated_values,
    with_sign_in,
)
from pilot.schema.checks import Check, ShellCheck, SuiteCheck
from pilot.schema.examples import Example, Setup
from pilot.schema.spec import Requirement, Spec, SpecChange
from pilot.schema.state import State
from pilot.tools.decisions import Outcome

from .words import pointed_at, text_of

_INTERFACE = "interface"


class Single(Data):
    sentences: str = ""
    text: str = Field(default="", description="Only what the sentences need in order to make sense alone.")
    kind: Literal["bug", "change", "feature", "question"]
    replans: bool = True


class Wanted(Data):
    id: str
    sentences: str = Field(default="", description='The user\'s, such as "3-5, 9".')
    text: str = ""
    source: str = Field(default="", description="The user's answer to a question, if it rests on one.")


class Acceptance(Data):
    title: str
    requirements: tuple[str, ...]
    script: str
    from_user: bool = Field(default=False, description="The user gave both its input and its result.")


class Amendment(Data):
    of: tuple[str, ...] = Field(description='Ids of examples, names of set-ups, or "interface".')
    search: str = Field(description="Every occurrence is replaced. Empty puts the replacement first.")
    replacement: str


class Written(Outcome):
    """For the Spec Writer: a spec, or what changes in one. Leave out every field that stays as it is."""

    tool_name = "write_spec"
    requests: tuple[Single, ...] = ()
    name: str = ""
    summary: str = ""
    interface: str = ""
    requirements: tuple[Wanted, ...]
    setups: tuple[Setup, ...] = ()
    examples: tuple[Acceptance, ...] = ()
    amendments: tuple[Amendment, ...] = ()
    obsolete: tuple[str, ...] = ()
    alters_data: bool = False
    task: str = ""


def spec_change(written: Written, state: State, present_tree: str) -> SpecChange:
    """Against the approved spec, with any draft that `written` amends. Raises Refused where it does not fit."""
    draft = state.with_spec_change()
    known = set(_ids(draft))
    if unknown := set(written.obsolete) - known:
        raise Refused(f"`obsolete` takes ids from the spec, which has no {', '.join(sorted(unknown))}.")
    texts = _amended_texts(written, draft)
    setups = {each.name: each.but(script=texts.get(each.name, each.script)) for each in _setups(draft)}
    spec = Spec(
        name=written.name or draft.spec.name,
        summary=written.summary or draft.spec.summary,
        interface="\n".join(filter(None, [texts.get(_INTERFACE, draft.spec.interface), written.interface])),
        requirements=_requirements(written, draft),
        setups=tuple((setups | {each.name: each for each in written.setups}).values()),
    )
    new = _new_checks(written, draft, present_tree)
    amended = [_with_amendments(each, texts) for each in draft.live_checks]
    orphans = [
        each.id for each in draft.live_checks if each.requirements and set(each.requirements) <= set(written.obsolete)
    ]
    step = SpecChange(spec=spec, checks=(*amended, *new), obsolete=(*written.obsolete, *orphans))
    after = draft.but(spec_change=step).with_spec_change()
    change = between(state, after).but(task=written.task or (state.spec_change.task if state.spec_change else ""))
    _vet(written, state, after, change, new)
    return change


def _ids(state: State) -> list[str]:
    return [*(each.id for each in state.spec.requirements), *(each.id for each in state.live_checks)]


def _setups(state: State) -> tuple[Setup, ...]:
    return with_sign_in(state.spec.setups, state.spec.sign_in)


def _examples(state: State) -> dict[str, Example]:
    return {each.id: each.how for each in state.live_checks if not isinstance(each.how, ShellCheck | SuiteCheck)}


def _requirements(written: Written, draft: State) -> tuple[Requirement, ...]:
    first, earlier = int(draft.next_requirement_id[1:]), {each.id for each in draft.spec.requirements}
    added = [each.id for each in written.requirements if each.id not in earlier]
    if added != [f"R{number}" for number in range(first, first + len(added))]:
        raise Refused(f"Number the new requirements in order from R{first}. An id from the spec rewords that one.")
    found = []
    for each in written.requirements:
        sentences = pointed_at(each.sentences, draft)
        source = text_of(sentences, draft) or each.source
        if not (source or each.text.strip()):
            raise Refused(f"{each.id} needs the user's `sentences`, or a `text` if you assume it.")
        found.append(
            Requirement(id=each.id, text=each.text or source, source=source, sentences=sentences, assumed=not source)
        )
    return tuple(found)


def _amended_texts(written: Written, draft: State) -> dict[str, str]:
    texts = {_INTERFACE: draft.spec.interface, **{each.name: each.script for each in _setups(draft)}}
    texts |= {name: script_of(example) for name, example in _examples(draft).items()}
    titles = {each.id: each.title for each in draft.live_checks}
    amended: dict[str, str] = {}
    for each in written.amendments:
        for name in each.of:
            if name not in texts:
                raise Refused(f"There is nothing called {name} to amend.")
            is_title = each.search not in amended.get(name, texts[name]) and each.search in titles.get(name, "")
            if is_title:
                amended[_title_key(name)] = titles[name].replace(each.search, each.replacement)
                continue
            text = amended.get(name, texts[name])
            if each.search not in text:
                raise Refused(f"{name} does not hold {each.search!r}. It reads:\n{text}")
            amended[name] = (
                text.replace(each.search, each.replacement) if each.search else f"{each.replacement}\n{text}"
            )
    return amended


def _title_key(check_id: str) -> str:
    return f"title of {check_id}"


def _with_amendments(check: Check, texts: dict[str, str]) -> Check:
    how = _parsed(texts[check.id], check.id) if check.id in texts else check.how
    return check.but(how=how, title=texts.get(_title_key(check.id), check.title))


def _new_checks(written: Written, draft: State, present_tree: str) -> list[Check]:
    said = set(re.findall(r"\w+", "\n".join([draft.job.text, draft.wish, *draft.words])))
    standing = [example for name, example in _examples(draft).items() if name not in written.obsolete]
    checks: list[Check] = []
    for each in written.examples:
        if (example := _parsed(each.script, each.title)) in standing:
            continue
        stated = {word for part in stated_values(example) for word in re.findall(r"\w+", part)}
        checks.append(
            Check(
                id=f"C{int(draft.next_check_id[1:]) + len(checks)}",
                title=each.title,
                how=example,
                requirements=each.requirements,
                owner="user" if each.from_user and stated and stated <= said else "model",
                previous=present_tree if has_upgrade(example) and draft.passed else "",
            )
        )
    return checks


def _parsed(script: str, name: str) -> Example:
    try:
        return parse_script(script)
    except Refused as refusal:
        raise Refused(f"In the example “{name}”: {refusal}") from refusal


def between(before: State, after: State) -> SpecChange:
    """An example that differs, if only in a set-up, needs a task again."""
    changed_setups = {each.name for each in after.spec.setups if each not in _setups(before)}
    resting_on_them = {name for name, example in _examples(after).items() if changed_setups & set(setups_used(example))}
    checks = [
        each.but(task=None) for each in after.live_checks if each not in before.checks or each.id in resting_on_them
    ]
    staying = set(_ids(after))
    return SpecChange(
        spec=after.spec.but(
            requirements=[each for each in after.spec.requirements if each not in before.spec.requirements]
        ),
        checks=tuple(checks),
        obsolete=tuple(name for name in _ids(before) if name not in staying),
    )


def _vet(written: Written, before: State, after: State, change: SpecChange, new: list[Check]) -> None:
    in_force, examples = {each.id: each for each in after.spec.requirements}, _examples(after)
    if not in_force and before.description:
        raise Refused("Write at least one requirement.")
    for check in change.checks:
        try:
            expand(examples[check.id], after.spec.setups)
        except Refused as refusal:
            raise Refused(f"In the example “{check.title}”: {refusal}") from refusal
    for check in new:
        if not check.requirements or not set(check.requirements) <= in_force.keys():
            raise Refused(f"The example “{check.title}” must name one or more requirements that are in force.")
        if expects_refusal(examples[check.id]) and all(in_force[each].assumed for each in check.requirements):
            raise Refused(
                f"The example “{check.title}” expects input to be refused on an assumption alone. "
                "If the user's words exclude that input, name the requirement with those sentences. Else drop the step."
            )
    is_upgrade_shown = any(has_upgrade(examples[check.id]) for check in change.checks)
    if written.alters_data and before.passed and before.stack.run and not is_upgrade_shown:
        raise Refused(
            "Stored data changes, so add an example that writes data, has an `upgrade` line, and reads it all."
        )
