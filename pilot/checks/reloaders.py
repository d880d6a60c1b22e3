"""Recognises run commands that take up edits by themselves."""

import json
import re

_RELOADS = re.compile(
    r"""\b(?:vite(?![\w.-]|\ +(?:build|preview)) | (?:next|nuxt|nuxi|astro|remix|fastapi|wrangler)\ dev
    | nodemon | ts-node-dev | node-dev | tsx\ watch | webpack(?:\ serve|-dev-server) | react-scripts\ start | ng\ serve
    | live-server | watchfiles | watchexec | (?:cargo|dotnet)\ watch | runserver(?!.*--noreload)
    | flask\b.*--debug(?!.*--no-reload))\b
    | \ --(?:reload|watch|hot)\b""",
    re.VERBOSE,
)
_SCRIPT = re.compile(r"\b(?:npm|pnpm|yarn|bun)(?: +(?:run|run-script|-[\w-]+))* +([\w:.-]+)")


def reloads_itself(command: str, package_json: bytes) -> bool:
    """`npm run dev` is judged by the script that it names."""
    try:
        scripts = dict(json.loads(package_json)["scripts"])
    except (ValueError, KeyError, TypeError):
        scripts = {}
    commands = [command]
    for each in commands:
        commands += [str(scripts.pop(name)) for name in _SCRIPT.findall(each) if name in scripts]
    return any(map(_RELOADS.search, commands))
