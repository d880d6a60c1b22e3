"""`pilot ask` runs no checks, so it is the quickest way to see what an agent is shown and may read."""

from tests.support.scripted import Reply

_ROLE = "answer a question"


def answer(text, role="Developer"):
    return Reply(role, text)


def ask(pilot, *calls):
    pilot.model.say([Reply(_ROLE, calls=list(calls))] * bool(calls), answer("It is so.", _ROLE))
    return pilot("ask", "How does it work?")


def results(model, role=""):
    """Of the tool calls in this role's last request."""
    request = [each for each in model.requests if role in model.role_of(each)][-1]
    return [message["content"] for message in request["messages"] if message["role"] == "tool"]
