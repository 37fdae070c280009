"""What a reader sees of a message's body: its text, links and attachments."""

import re
from dataclasses import dataclass, field

from junkward.mail.html import HtmlContent, parse_html
from junkward.mail.mime import Message
from junkward.mail.parts import Part, extract_parts

MAX_TEXT_CHARACTERS = 30_000
MAX_HTML_CHARACTERS = 400_000
MAX_LINKS = 200

URL = re.compile(r"https?://([^\s/?#<>\"']{1,255})([^\s<>\"']*)")
_PADDING = re.compile(r"[\W_]{20,}")

Url = tuple[str, str]  # the host, and the path with its query


@dataclass(slots=True)
class Body:
    parts: list[Part]
    is_malformed: bool
    text: str = ""  # without URLs
    text_urls: list[Url] = field(default_factory=list)
    html_parts: list[HtmlContent] = field(default_factory=list)

    def get_links(self) -> set[Url]:
        """Return the URLs that a reader can open."""
        if not self.html_parts:
            return set(self.text_urls[:MAX_LINKS])
        targets = [url for html in self.html_parts for url in html.link_urls[:MAX_LINKS]]
        return set(URL.findall(" ".join(targets)) or self.text_urls[:MAX_LINKS])


def extract_body(message: Message) -> Body:
    body, texts, html_budget = Body(*extract_parts(message)), [], MAX_HTML_CHARACTERS
    for part in body.parts:
        text = part.text
        if text is not None and part.is_html:
            source = " ".join(text.split()) if len(text) > html_budget else text
            body.html_parts.append(parse_html(source[:html_budget]))
            text, html_budget = body.html_parts[-1].text, max(0, html_budget - len(source))
        if text:
            texts.append(text)
    if sum(map(len, texts)) > MAX_TEXT_CHARACTERS:
        texts = [_PADDING.sub(" ", " ".join(text.split())) for text in texts]
        # A long first part must not hide the others.
        texts = [text[: MAX_TEXT_CHARACTERS // min(len(texts), 2)] for text in texts]
    pieces = URL.split(" ".join(texts)[:MAX_TEXT_CHARACTERS])
    body.text = " ".join(pieces[::3])
    body.text_urls = list(zip(pieces[1::3], pieces[2::3], strict=True))
    return body
