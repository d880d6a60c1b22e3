"""A plain coding conversation. Each turn that edits is a small task, reviewed, checked and undone like any other."""

from dataclasses import replace

from pilot.base.errors import Refused
from pilot.base.text import clipped, counted, one_line
from pilot.context.context import Context
from pilot.context.conversation import Conversation, Fitted
from pilot.engine.steps import End, Next
from pilot.files.hunks import unified
from pilot.schema.events import Diff
from pilot.schema.questions import Question, choose
from pilot.schema.state import Account, State, Task, Work
from pilot.tools.briefing import briefing
from pilot.tools.draft import Draft
from pilot.tools.loop import work
from pilot.tools.tool import ToolContext
from pilot.tools.verification import failures, verify

from .developer import WRITING
from .human import message
from .human.task import hunk_by_hunk
from .prompt_parts import LOOKING, prompt
from .routine.checks import checked
from .small.strategy import SMALL, unless_small

_RECALLED = 50
_HELP = (
    "/plan toggles read-only mode, /build TEXT hands a request to the full chain, /exit ends. Alt-Enter adds a line."
)


def chat_turn(state: State, context: Context) -> Next | End:
    chat, typed = state.chat, state.wish
    if not typed and not chat.turns:
        context.note(_HELP)
    while True:
        question = Question(kind="text", text="plan>" if chat.read_only else "you>", recall=chat.said)
        typed = typed or "\n\n".join(context.messages()) or context.ask(question).text.strip()
        name, _, rest = typed.partition(" ")
        if name in ("", "/exit") or (name == "/build" and rest.strip()):
            return End(state.but(wish=rest.strip() if name == "/build" else "", chat=chat))
        if name == "/plan":
            chat = chat.but(read_only=not chat.read_only)
        elif name.startswith("/") and name[1:].isalpha():
            context.note(_HELP)
        else:
            break
        typed = ""
    task = Task(id=state.next_task_id, title=one_line(typed, 60), details=typed)
    chat = chat.but(said=(*chat.said, typed)[-_RECALLED:], turns=chat.turns + 1)
    return Next("chat_reply", state.but(wish="", chat=chat, tasks=(task,), work=Work(task=task.id)), task.title)


def chat_reply(state: State, context: Context) -> Next:
    chat, draft = state.chat, Draft(context)
    earlier = Fitted(
        lambda budget: clipped("\n".join(f"- {text}" for text in chat.said[-chat.turns : -1]), budget // 4)
    )
    asking = prompt("chat/opening", state, project=briefing(context, draft, state.task.details), earlier=earlier)
    conversation = context.converse(asking)
    if chat.exchange:
        conversation.take_up(context.models.conversation(chat.exchange))
        conversation.tell("chat/message", state=state, edited=list(dict.fromkeys(context.files.hand_edited))[-20:])
    agent = ToolContext(context, state, draft)
    words, exchange = _reply(agent, conversation)
    context.say(words)
    changes = draft.changes
    state = agent.state.but(chat=chat.but(exchange=exchange, news=""))
    if not changes:
        context.files.close_task()
        return Next("chat_turn", state.but(work=Work()), one_line(words))
    state = state.working(proposal=context.files.stored(changes), account=Account(summary=words))
    return Next("review_hunks", state, counted(len(changes), "file"))


@unless_small(SMALL.chat_reply)
def _reply(agent: ToolContext, conversation: Conversation) -> tuple[str, str]:
    """Its words, and the stored message from which the next turn goes on."""
    # The list stays the same in plan mode, since a model's signed reasoning covers it.
    is_barred = [agent.state.chat.read_only and each not in LOOKING for each in WRITING]
    tools = [replace(each, use=_refuse) if barred else each for each, barred in zip(WRITING, is_barred, strict=True)]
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
    while (choice := context.ask(_keeping(state, context), about=about, routine=True).choice) == "message":
        state = message.edited(state, context)
    if choice == "hunks":
        return hunk_by_hunk(state, context)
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


def _turn_over(state: State, news: str) -> Next:
    return Next("chat_turn", state.but(work=Work(), chat=state.chat.but(news=news)), one_line(news) or "kept")
