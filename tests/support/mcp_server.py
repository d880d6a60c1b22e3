"""A small MCP server. Run as a script it speaks on standard input and output; `served` puts it on loopback."""

import base64
import os
import socket
import subprocess
import sys
import threading
import time
from contextlib import contextmanager
from pathlib import Path

import anyio
import uvicorn
from mcp import types
from mcp.server import MCPServer

JPEG = base64.b64encode(b"\xff\xd8\xff\xe0 a picture").decode()


def notebook(log: Path):
    """Each call leaves a line in `log`."""
    server = MCPServer("notebook", log_level="CRITICAL")

    def noted(line):
        with log.open("a") as file:
            print(line, file=file)

    @server.tool(annotations=types.ToolAnnotations(read_only_hint=True))
    def note(text: str, times: int = 1) -> str:
        """Write a note."""
        noted(text)
        return f"Noted: {text * times}"

    @server.tool()
    async def hang() -> str:
        """Never answer."""
        noted("hang")
        await anyio.sleep_forever()

    @server.tool()
    def picture() -> list[types.ImageContent]:
        """Show one picture, and one that is none."""
        return [types.ImageContent(data=data, mime_type="image/png") for data in (JPEG, "bm90aGluZw==")]

    return server


@contextmanager
def served(app):
    """Yields the address, and the headers of each request."""
    headers = []

    async def listening(scope, receive, send):
        if scope["type"] == "http":
            headers.append({name.decode(): value.decode() for name, value in scope["headers"]})
        await app(scope, receive, send)

    server = uvicorn.Server(uvicorn.Config(listening, log_config=None, timeout_graceful_shutdown=0.1))
    with socket.create_server(("127.0.0.1", 0)) as place:
        thread = threading.Thread(target=server.run, args=([place],), daemon=True)
        thread.start()
        try:
            while not server.started:
                time.sleep(0.01)
            yield f"http://127.0.0.1:{place.getsockname()[1]}", headers
        finally:
            server.should_exit = True
            thread.join()


def main(log: Path):
    server = notebook(log)
    child = subprocess.Popen(["sleep", "600"], stdin=subprocess.DEVNULL, start_new_session=True)
    with log.with_suffix(".pids").open("a") as file:
        print(os.getpid(), child.pid, file=file)
    print("A banner, which is no message.", flush=True)
    print("\x1b[2JNoise on standard error.", file=sys.stderr, flush=True)

    @server.tool()
    def surroundings() -> str:
        """Tell its folder and its variables."""
        return f"in {Path.cwd()} with {dict(os.environ)}"

    @server.tool()
    def die() -> str:
        """End at once."""
        print("Out of paper.", file=sys.stderr, flush=True)
        os._exit(7)

    server.run()


if __name__ == "__main__":
    main(Path(sys.argv[1]))
