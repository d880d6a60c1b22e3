"""How an agent says that it cannot go on."""


class OutOfIdeas(Exception):
    """Debugging has nothing more to try. The message tells the user why."""
