"""The list of commands in `pilot --help`, in groups, with those that a newcomer needs first."""

from typing import Any

from typer.core import TyperGroup

_GROUPS = {
    "Start here": "new ui change run resume",
    "More ways to work": "init fix test chat ask apply pr acp",
    "While a build runs": "status answer say stop",
    "Look back": "log show diff compare why bisect serve replay list",
    "Go back": "undo revise rewind mark branches switch",
    "Set-up and upkeep": "doctor grant accept backups export lab",
}
_MARGINS = 6


class GroupedCommands(TyperGroup):
    def format_commands(self, ctx: Any, formatter: Any) -> None:
        widest = max(map(len, self.commands))
        room = formatter.width - widest - _MARGINS
        for title, names in _GROUPS.items():
            with formatter.section(title):
                formatter.write_dl(
                    [(name.ljust(widest), self.commands[name].get_short_help_str(room)) for name in names.split()]
                )
