"""The events of a streamed reply, in each API's format."""


def chunk(finish=None, **delta):
    return {"choices": [{"index": 0, "delta": delta, "finish_reason": finish}]}


def chat(text="", finish="stop", read=None, **delta):
    usage = [{"choices": [], "usage": {"prompt_tokens": read, "completion_tokens": 7}}] if read else []
    opening = chunk(role="assistant", content=text[:3], **delta)
    return [opening, chunk(content=text[3:]), chunk(finish), *usage]


def call_piece(index, arguments, name=None, call_id=None, **extras):
    return chunk(
        tool_calls=[{"index": index, "id": call_id, "function": {"name": name, "arguments": arguments}, **extras}]
    )


def anthropic(*blocks, stop="end_turn"):
    """A block is its text, or its start and its deltas."""
    usage = {"input_tokens": 10, "cache_read_input_tokens": 200, "cache_creation_input_tokens": 30, "output_tokens": 1}
    events = [{"type": "message_start", "message": {"role": "assistant", "content": [], "usage": usage}}]
    for index, block in enumerate(blocks):
        if isinstance(block, str):
            block = ({"type": "text", "text": ""}, {"type": "text_delta", "text": block})
        events.append({"type": "content_block_start", "index": index, "content_block": block[0]})
        events += [{"type": "content_block_delta", "index": index, "delta": delta} for delta in block[1:]]
        events.append({"type": "content_block_stop", "index": index})
    final = {"output_tokens": 50, "output_tokens_details": {"thinking_tokens": 20}}
    return [
        *events,
        {"type": "message_delta", "delta": {"stop_reason": stop}, "usage": final},
        {"type": "message_stop"},
    ]


def message_item(text, **fields):
    content = [{"type": "output_text", "text": text, "annotations": []}]
    return {"type": "message", "id": "msg_1", "role": "assistant", "status": "completed", "content": content, **fields}


def responses(*items, incomplete=None):
    events = [{"type": "response.created", "response": {"status": "in_progress"}}]
    for item in items:
        item = message_item(item) if isinstance(item, str) else item
        events.append({"type": "response.output_item.added", "item": {"type": item["type"], "name": item.get("name")}})
        events += [
            {"type": "response.reasoning_summary_text.delta", "delta": part["text"]} for part in item.get("summary", [])
        ]
        if "arguments" in item:
            events.append({"type": "response.function_call_arguments.delta", "delta": item["arguments"]})
        texts = [part["text"] for part in item.get("content", []) if "text" in part]
        events += [{"type": "response.output_text.delta", "delta": text} for text in texts]
        events.append({"type": "response.output_item.done", "item": item})
    usage = {
        "input_tokens": 240,
        "input_tokens_details": {"cached_tokens": 200, "cache_write_tokens": 30},
        "output_tokens": 50,
        "output_tokens_details": {"reasoning_tokens": 20},
    }
    response = {"usage": usage, "incomplete_details": {"reason": incomplete} if incomplete else None}
    return [*events, {"type": "response.incomplete" if incomplete else "response.completed", "response": response}]
