"""A model's words, drawn as Markdown on a terminal and left as they are in a pipe."""

from dataclasses import dataclass
from typing import ClassVar

from markdown_it import MarkdownIt
from rich.console import Console, ConsoleOptions, JustifyMethod, RenderResult
from rich.markdown import CodeBlock, Heading, Markdown
from rich.padding import Padding
from rich.syntax import Syntax
from rich.text import Text
from rich.theme import Theme

# Without backgrounds, so that it suits a light terminal and a dark one.
_THEME = Theme({"markdown.code": "cyan"})
# With HTML on, a tag that the model mentions would vanish.
_PARSER = MarkdownIt("commonmark", {"html": False}).enable(["strikethrough", "table"])


class _Heading(Heading):
    LEVEL_ALIGN: ClassVar[dict[str, JustifyMethod]] = {}


class _Code(CodeBlock):
    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        code = Syntax("", self.lexer_name, theme="ansi_light").highlight(str(self.text).rstrip())
        code.rstrip()
        code.no_wrap, code.justify = False, None
        yield Padding(code, (0, 0, 0, 2), expand=False)


class _Markdown(Markdown):
    elements: ClassVar = {**Markdown.elements, "heading_open": _Heading, "fence": _Code, "code_block": _Code}

    def __init__(self, text: str, style: str) -> None:
        # A link shows where it leads.
        super().__init__("", style=style, hyperlinks=False)
        self.parsed = _PARSER.parse(text)
        for token in (child for block in self.parsed for child in block.children or ()):
            token.type = "hardbreak" if token.type == "softbreak" else token.type


@dataclass
class Prose:
    text: str
    style: str = "none"

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        if not console.is_terminal:
            yield Text(self.text)
            return
        with console.use_theme(_THEME):
            segments = list(console.render(_Markdown(self.text, self.style), options))
        yield from segments
