"""Markdown as HTML that can do nothing: no raw HTML, no images, and links only to the web or to other documents."""

import html
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from typing import TYPE_CHECKING

from markupsafe import Markup

from gateway.dashboard.excerpt import excerpt, matching

if TYPE_CHECKING:
    from markdown_it import MarkdownIt
    from markdown_it.token import Token

_WEB = re.compile(r"https?://|mailto:", re.IGNORECASE)
_WORDS = ("text", "code_inline")
_ANCHOR = "doc-"  # keeps a heading from taking the ID of one of the page's own elements
Linker = Callable[[str], Iterable[tuple[str, str | None]]]  # a text's pieces, each with its address if it has one


@dataclass(frozen=True)
class Spot:
    """Where the page opens, and the words that are marked there."""

    line: int
    query: str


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
    parser = MarkdownIt("commonmark", {"breaks": True, "tasklists": True})
    parser.disable("html_block").enable(["table", "strikethrough"])
    parser.add_render_rule("html_inline", _tag_as_text)
    return parser


def _tag_as_text(_renderer: object, tokens: Sequence["Token"], index: int, *_: object) -> str:
    tag = tokens[index].content
    return "" if tag.startswith("<!--") else html.escape(tag)


def to_html(
    text: str, link: Callable[[str], str | None], references: Linker | None = None, spot: Spot | None = None
) -> Rendered:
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
        if token.children and references:
            token.children = list(_with_links(token.children, references))
    if spot:
        _mark(tokens, spot)
    return Rendered(Markup(parser.renderer.render(tokens, parser.options, {})), headings)


def _with_links(children: list["Token"], references: Linker) -> Iterator["Token"]:
    within_link = 0
    for child in children:
        within_link += child.nesting * (child.tag == "a")
        if within_link or child.type not in _WORDS:
            yield child
            continue
        pieces = [(child.copy(content=text), address) for text, address in references(child.content) if text]
        if child.type == "code_inline":  # stays in one piece
            pieces = [(child, next((address for _, address in pieces if address), None))]
        for piece, address in pieces:
            yield from _wrapped(piece, "a", {"class": "reference", "href": address}) if address else [piece]


def _mark(tokens: list["Token"], spot: Spot) -> None:
    """Mark the words in the blocks of the spot's line, and put the anchor `found` on the first that shows."""
    blocks = [t for t in tokens if t.map and t.map[0] <= spot.line < t.map[1] and t.nesting == 0]
    for block in blocks:
        block.children = block.children and [new for child in block.children for new in _marked(child, spot.query)]
    anchors = [child for block in blocks for child in _from_line(block, spot.line) if child.tag == "mark"]
    around = [t for t in tokens if t.map and t.map[0] <= spot.line < t.map[1] and t.tag and not t.hidden]
    for token in (anchors or around[::-1])[:1]:
        token.attrs.setdefault("id", "found")


def _from_line(block: "Token", line: int) -> list["Token"]:
    children = block.children or []
    starts = [0, *(index for index, child in enumerate(children) if child.tag == "br")]
    return children[starts[min(line - (block.map or [0])[0], len(starts) - 1)] :]


def _marked(token: "Token", query: str) -> Iterator["Token"]:
    marks = matching(token.content, query) if token.type in _WORDS else []
    if token.type != "text":
        yield from _wrapped(token, "mark", {}) if marks else [token]
        return
    for text, is_marked in excerpt(token.content, len(token.content) + 1, marks).pieces:
        piece = token.copy(content=text)
        yield from _wrapped(piece, "mark", {}) if is_marked else [piece]


def _wrapped(token: "Token", tag: str, attributes: dict[str, str]) -> list["Token"]:
    element = token.copy(type="element", tag=tag, content="", attrs={})
    return [element.copy(nesting=1, attrs=attributes), token, element.copy(nesting=-1)]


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
