"""The pages' templates, and how a model's words appear in them."""

from markdown_it import MarkdownIt
from markupsafe import Markup

from pilot.files.mentions import without_uploads
from pilot.ui.choices import SUGGESTED_MODELS
from pilot.ui.questions import offered, reworded, words_label
from pilot.web.formats import visible
from pilot.web.site import Pages, what_if_link

# A link's text can lie about where it leads, so an address stays as it was written.
_MARKDOWN = (
    MarkdownIt("commonmark", {"html": False, "breaks": True})
    .enable("table")
    .disable(["image", "link", "autolink", "reference", "entity"])
)


def markdown(text: str) -> Markup:
    tokens = _MARKDOWN.parse(str(visible(text)))
    for token in tokens:
        # A table's alignment is an inline style, which the page's policy forbids.
        token.attrs.pop("style", None)
        if token.type in ("heading_open", "heading_close"):
            token.tag = "h3"
    return Markup(_MARKDOWN.renderer.render(tokens, _MARKDOWN.options, {}))


def fragment(name: str, /, **values: object) -> str:
    html = PAGES.templates.get_template(f"{name}.html").render(values)
    return html.strip().encode("utf-8", "backslashreplace").decode()


PAGES = Pages("pilot.ui")
PAGES.templates.auto_reload = False
PAGES.templates.filters.update(
    markdown=markdown, offered=offered, reworded=reworded, words_label=words_label, without_uploads=without_uploads
)
PAGES.templates.globals.update(suggested_models=SUGGESTED_MODELS, what_if=what_if_link)
