"""The tools of MCP servers, with which the Debugger may gather facts."""

from dataclasses import replace
from functools import partial

from pilot.base.errors import Refused
from pilot.base.text import one_line
from pilot.schema.state import Fact
from pilot.tools.mcp import mcp_tools
from pilot.tools.tool import Tool

from .case import DebugContext


def server_tools(case: DebugContext) -> list[Tool]:
    return [] if case.phase == "fix" else [replace(each, use=partial(_use, each)) for each in mcp_tools(case.context)]


def _use(tool: Tool, case: DebugContext, /, **arguments: str) -> str:
    """Unlike a read, a call may be repeated, since a server's answer can change. The newest is kept."""
    if case.done:
        raise Refused("It was not carried out, since an earlier call ended your turn.")
    text = tool.use(case, **arguments)
    label = one_line(" ".join([tool.name, *arguments.values()]), 400)
    case.pin(Fact(call=label, text=text, blob=case.context.files.tree, pictures=tuple(case.pictures)))
    return text
