"""The calls that a step made to MCP servers."""

from pydantic import JsonValue

from pilot.base.data import Data
from pilot.schema.mcp import ToolResult
from pilot.store.record import Record


class ServerCall(Data):
    server: str
    tool: str
    arguments: dict[str, JsonValue]
    result: ToolResult | None
    """None while it runs, and for good if it was interrupted."""


def server_calls(record: Record, step_id: int) -> list[ServerCall]:
    made = (each for each in record.effects.of_step(step_id) if each.kind == "mcp call" and each.request)
    return [ServerCall.model_validate({**each.request, "result": each.result}) for each in made]
