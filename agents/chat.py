"""A plain coding conversation. Each turn that edits is a small task, reviewed, checked and undone like any other."""

from dataclasses import replace

from pilot.base.errors import Refused
from pilot.base.text import clipped, counted, one_line
from pilot.context.context import Context
from pilot.context.conversation import Conversation, Fitted
from pilot.engine.steps import End, Next
from pilot.files.hunks import unified
from pilot.schema.chat_commands import is_command
from pilot.schema.events import Diff
from pilot.schema.plan import Task
from pilot.schema.questions import Question, choose
from pilot.schema.state import Account, State, Work
from pilot.tools.briefing import briefing
from pilot.tools.draft import Draft
from pilot.tools.loop import work
from pilot.tools.mcp import mcp_tools
from pilot.tools.remember import remembered, requests_heard
from pilot.tools.rules import tell_new_rules
from pilot.tools.tool import ToolContext
from pilot.tools.verification import failures, verify

from .developer import WRITING
from .human import message
from .human.chat_commands import GREETING, carried_out, parts_of
from .human.task import hunk_by_hunk
from .prompt_parts import LOOKING, prompt
from .routine.checks import checked
from .small.strategy import SMALL, unless_small
from .words import title_of

_RECALLED = 50


def chat_turn(state: State, context: Context) -> Next | End:
    if not state.wish and not state.chat.turns:
        context.note(GREETING)
    # What was sent while the agent worked is a message, whatever it begins with.
    said = "" if state.wish else "\n\n".join(requests_heard(state, context))
    while not said:
        question = Question(kind="text", text="plan>" if state.chat.read_only else "you>", recall=state.chat.said)
        typed = state.wish or context.ask(question).text.strip()
        name, rest = parts_of(typed)
        if typed in ("", "/exit") or (name == "/build" and rest):
            return End(state.but(wish=rest))
        if is_command(typed):
            state, typed = carried_out(typed, state, context), rest if name == "/plan" else ""
        said, state = typed and remembered(typed, state, context), state.but(wish="")
    task = Task(id=state.next_task_id, title=title_of(said), details=said)
    chat = state.chat.but(said=(*state.chat.said, said)[-_RECALLED:], turns=state.chat.turns + 1)
    return Next("chat_reply", state.but(wish="", chat=chat, tasks=(task,), work=Work(task=task.id)), task.title)


def chat_reply(state: State, context: Context) -> Next:
    chat, draft = state.chat, Draft(context)
    earlier = Fitted(
        lambda budget: clipped("\n".join(f"- {text}" for text in chat.said[-chat.turns : -1]), budget // 4)
    )
    asking = prompt("chat/opening", state, project=briefing(context, draft, state.task.details), earlier=earlier)
    conversation = context.converse(asking)
    if chat.exchange:
        conversation.take_up(context.models.conversation(chat.exchange), chat.shown)
        tell_new_rules(conversation, context, draft, seen=chat.rules)
        conversation.tell("chat/message", state=state, edited=list(dict.fromkeys(context.files.hand_edited))[-20:])
    agent = ToolContext(context, state, draft)
    words, exchange = _reply(agent, conversation)
    context.say(words)
    changes = draft.changes
    state = agent.state.but(
        chat=chat.but(exchange=exchange, shown=conversation.shown, rules=context.rules_seen, news="")
    )
    if not changes:
        context.files.close_task()
        return Next("chat_turn", state.but(work=Work()), one_line(words))
    state = state.working(proposal=context.files.stored(changes), account=Account(summary=words))
    return Next("review_hunks", state, counted(len(changes), "file"))


@unless_small(SMALL.chat_reply)
def _reply(agent: ToolContext, conversation: Conversation) -> tuple[str, str]:
    """Its words, and the stored message from which the next turn goes on."""
    # The list stays the same in plan mode, since a model's signed reasoning covers it.
    every, read_only = (*WRITING, *mcp_tools(agent.context)), agent.state.chat.read_only
    tools = [replace(each, use=_refuse) if read_only and each not in LOOKING else each for each in every]
    words = work(conversation, tools, agent, listens=True)
    return words or "I ran out of turns.", agent.context.models.exchange


def _refuse(_: ToolContext, **__: object) -> str:
    raise Refused("This is plan mode: nothing is edited or run.")


def chat_review(state: State, context: Context) -> Next:
    files = context.files
    state = checked(state, context, verify(state, context))
    if not files.pending():
        return _turn_over(state, "None of your edits were kept.")
    context.emit(Diff(text=unified(files.pending())))
    for objection in state.work.objections:
        context.note(f"{objection.by} objects: {objection.text}", warning=True)
    failed = failures(state.work.results)
    about = files.fingerprint(files.pending())
    while (reply := context.ask(_keeping(state, context), about=about, routine=True)).choice == "message":
        state = message.edited(state, context)
    if (choice := reply.choice) == "hunks":
        return hunk_by_hunk(state, context, reply)
    if choice == "drop":
        files.withdraw()
        return _turn_over(state, "The user dropped your edits.")
    dropped = sorted({each.path for each in state.work.verdicts if each.verdict != "apply"})
    news = [f"Review changed your edits to {', '.join(dropped)}; read before you edit there."] * bool(dropped)
    news += [f"This check fails: {each.title}: {each.summary}" for each in failed]
    if choice == "commit":
        return Next("commit", state.but(chat=state.chat.but(news="\n".join(news))), "approved")
    files.close_task()
    return _turn_over(state, "\n".join(news))


def _keeping(state: State, context: Context) -> Question:
    failed = failures(state.work.results)
    may_commit = context.git.exists and not failed
    shown = message.shown(state) if may_commit else ""
    return choose(
        "Keep these changes?" + (" The checks fail, so they cannot be committed." if failed else ""),
        detail=shown and f"Commit message: {shown}",
        takes_text=False,
        commit="Keep and commit" if may_commit else "",
        keep="Keep, uncommitted",
        hunks="Review hunk by hunk",
        message=message.EDIT if shown else "",
        drop="Drop them",
    )


def end_turn(state: State, context: Context) -> Next:
    """After Ctrl-C. A draft is dropped, and edits that have reached the files stay there."""
    paths = ", ".join(change.path for change in context.files.pending())
    context.files.close_task()
    fate = f"Its edits to {paths} are kept, uncommitted." if paths else "None of its edits are kept."
    context.note(f"The turn is ended. {fate}")
    news = f"The user cut short the turn in which they said “{one_line(state.task.details, 500)}”. {fate}"
    return _turn_over(state, f"{state.chat.news}\n{news}".lstrip())


def _turn_over(state: State, news: str) -> Next:
    return Next("chat_turn", state.but(work=Work(), chat=state.chat.but(news=news)), one_line(news) or "kept")
