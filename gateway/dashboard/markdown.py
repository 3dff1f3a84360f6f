"""Markdown as HTML that can do nothing: no raw HTML, no images, and links only to the web or to other documents."""

import html
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from typing import TYPE_CHECKING

from markupsafe import Markup

if TYPE_CHECKING:
    from markdown_it import MarkdownIt
    from markdown_it.token import Token

_WEB = re.compile(r"https?://|mailto:", re.IGNORECASE)
_WORDS = ("text", "code_inline")
_ANCHOR = "doc-"  # keeps a heading from taking the ID of one of the page's own elements


@dataclass(frozen=True)
class Heading:
    anchor: str
    text: str


@dataclass(frozen=True)
class Rendered:
    html: Markup
    headings: list[Heading]  # of the second level


@cache
def _parser() -> "MarkdownIt":
    from markdown_it import MarkdownIt

    # Tags are recognised only to leave out the comments, in which Baton keeps an entry's details.
    parser = MarkdownIt("commonmark", {"breaks": True}).disable("html_block").enable(["table", "strikethrough"])
    parser.add_render_rule("html_inline", _tag_as_text)
    return parser


def _tag_as_text(_renderer: object, tokens: Sequence["Token"], index: int, *_: object) -> str:
    tag = tokens[index].content
    return "" if tag.startswith("<!--") else html.escape(tag)


def to_html(text: str, link: Callable[[str], str | None]) -> Rendered:
    """`link` gives the address of a relative target, or None if that is no document."""
    parser, headings = _parser(), []
    tokens = parser.parse(text)
    for index, token in enumerate(tokens):
        if token.type == "heading_open":
            title = "".join(child.content for child in tokens[index + 1].children or () if child.type in _WORDS).strip()
            token.attrs["id"] = anchor = _ANCHOR + re.sub(r"[^\w-]", "", title.lower().replace(" ", "-"))
            if token.tag == "h2":
                headings.append(Heading(anchor, title))
        elif alignment := token.attrs.pop("style", None):  # of a table's column; the CSP allows no inline style
            token.attrs["class"] = str(alignment).removeprefix("text-align:")
        for child in token.children or ():
            _disarm(child, link)
    return Rendered(Markup(parser.renderer.render(tokens, parser.options, {})), headings)


def _disarm(token: "Token", link: Callable[[str], str | None]) -> None:
    if token.type == "image":
        token.type, token.children = "text", None
        token.content = f"[image: {token.content or token.attrs['src']}]"
    elif token.type == "link_open":
        target = str(token.attrs["href"])
        path, _, fragment = target.partition("#")
        if _WEB.match(target):
            token.attrs = {"href": target, "rel": "noopener noreferrer nofollow", "title": target}
        elif (address := link(path) if path else "") is not None:
            token.attrs = {"href": f"{address}#{_ANCHOR}{fragment}" if fragment else address}
        else:
            token.attrs = {"title": f"{target} is no document of this project"}
