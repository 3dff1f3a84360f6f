"""Reading the dashboard's pages, and a project with something of everything to read."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from html.parser import HTMLParser
from pathlib import Path
from urllib.parse import urlsplit

import httpx

from aams.memory.entry import Kind, Origin, new_entry
from checkpoint.project import Project
from tests.support.chat import Chat
from tests.support.gateway import Gateway
from tests.support.story import DECISION, decides, reach_session
from tests.support.upstream import Reply, Upstream, call

MARKUP = "<img src=x onerror=window.ran=1><script>window.ran=1</script>"
BREAKOUT = "\"'></textarea></pre></title><svg onload=window.ran=1>{{7*7}}"
CHAT = "shop"
FILE_NAME = "&lt;b&gt; 'onclick=window.ran=1 {{7+7}} #1 100%.md"  # as odd as Windows allows
ODD_DECISION = f"We decided to print {BREAKOUT} and {MARKUP} on each receipt."
RULE = f"Never ship {MARKUP} on a Friday."
_VOID = {"meta", "link", "img", "input", "br", "hr"}


@dataclass
class Element:
    tag: str
    attributes: dict[str, str]
    text: str = ""


@dataclass
class Html(HTMLParser):
    """A page as a flat list of elements, each with all the text inside it."""

    response: httpx.Response
    elements: list[Element] = field(default_factory=list)

    def __post_init__(self) -> None:
        super().__init__()
        self._open: list[Element] = []
        self.feed(self.response.text)

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        self.elements.append(Element(tag, {name: value or "" for name, value in attrs}))
        if tag not in _VOID:
            self._open.append(self.elements[-1])

    def handle_endtag(self, tag: str) -> None:
        if tag not in _VOID:
            assert self._open.pop().tag == tag, f"{self.response.url} closes <{tag}> out of turn"
        if tag in ("th", "td", "dt", "dd"):
            self.handle_data(" ")

    def handle_data(self, data: str) -> None:
        for element in self._open:
            element.text += data

    def all(self, tag: str, of_class: str = "") -> list[Element]:
        found = [element for element in self.elements if element.tag == tag]
        return [e for e in found if not of_class or of_class in e.attributes.get("class", "").split()]

    def link(self, text: str) -> str:
        return next(a.attributes["href"] for a in self.all("a") if text in a.text and "href" in a.attributes)

    def action(self, verb: str) -> str:
        """Where the first form or button that does that is sent."""
        places = (one.attributes.get("formaction") or one.attributes.get("action", "") for one in self.elements)
        return next(place for place in places if f"/{verb}" in place)

    @property
    def titles(self) -> list[str]:
        return [a.text for a in self.all("a", "title")]

    @property
    def status(self) -> int:
        return self.response.status_code

    @property
    def text(self) -> str:
        return " ".join(self.all("main")[0].text.split())


class Site:
    def __init__(self, gateway: Gateway) -> None:
        self.gateway = gateway
        self.http = httpx.Client(base_url=gateway.root, trust_env=False, follow_redirects=True, timeout=60)

    def get(self, address: str, **query: object) -> Html:
        return Html(self.http.get(address, params=query or None))

    def follow(self, address: str, *texts: str) -> Html:
        page = self.get(address)
        for text in texts:
            page = self.get(page.link(text))
        return page

    def post(self, address: str, **form: str) -> Html:
        return Html(self.http.post(address, data=form, headers={"origin": self.gateway.root}))

    def crawl(self, start: str = "/") -> dict[str, Html]:
        """Every page that links lead to. Of the links to single messages, only those of quotes are followed."""
        pages, waiting = {}, [start]
        while waiting:
            address = waiting.pop().partition("#")[0]
            if address.startswith("/") and address not in pages:
                page = pages[address] = self.get(address)
                links = (a for a in page.all("a") if a.attributes.get("class") != "number")
                waiting += [a.attributes.get("href", "") for a in links]
        return pages


def paths(addresses: Iterable[str]) -> set[str]:
    return {urlsplit(address).path for address in addresses}


def propose_rule(folder: Path, text: str) -> int:
    """Have a rule wait for approval, as the curator does, and return the number of its run."""
    project = Project("project", folder)
    try:
        plan = project.memory.plan()
        plan.propose("a rule needs a person's approval", [new_entry(Kind.RULE, text, Origin.USER, plan.now)])
        return project.memory.commit(plan, "curator")[0].id
    finally:
        project.close()


def fill(gateway: Gateway, upstream: Upstream) -> Chat:
    """A chat with two handoffs, and markup wherever a user, a model or a tool can put text."""
    chat = Chat(gateway, id=CHAT, model=f"m{BREAKOUT}", tools=True, run=lambda _: f"{BREAKOUT}\n{MARKUP}\n" * 8)
    upstream.queue(Reply(MARKUP, [call("read", filePath=f"src/{MARKUP}.py")]), BREAKOUT)
    chat.say(f"{MARKUP} Build the shop.")
    for sentence in (ODD_DECISION, DECISION):
        upstream.queue(decides(sentence), "Recorded.")
        chat.say(sentence)
    reach_session(chat, 3, tokens=900)
    (gateway.project / "WORKING" / "WHITEPAPER" / FILE_NAME).write_text(
        f"# Notes {MARKUP}\n\n{BREAKOUT}\n\n## main\n\n"
        f"[run](javascript:window.ran=1) ![pixel]({upstream.url}/pixel.png)\n"
        f"\n| a | b |\n|--:|---|\n| {MARKUP} | {'wide' * 60} |\n",
        encoding="utf-8",
    )
    propose_rule(gateway.project, RULE)
    return chat


def section(page: Html, id: str) -> str:
    return " ".join(next(e for e in page.elements if e.attributes.get("id") == id).text.split())
