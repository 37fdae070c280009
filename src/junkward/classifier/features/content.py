"""Select the text of each field of a message, and its traits.

Every string that becomes a token is hashed into stored examples. To change one, see `versions.py`.
"""

import re
from functools import lru_cache
from itertools import starmap

from junkward.classifier.features import fields
from junkward.classifier.features.fields import FieldText
from junkward.mail.authentication import AuthenticationResults
from junkward.mail.author import Author
from junkward.mail.body import MAX_LINKS, URL, Body, extract_body
from junkward.mail.domains import get_registrable_domain
from junkward.mail.fingerprint import get_untagged_subject
from junkward.mail.mime import BOUNDARY, Message

MAX_HEADER_CHARACTERS = 1000
MAX_HOPS = 20

_DISPLAYED_HOST = re.compile(r"(?:@|https?://|www\.)((?:[a-z0-9-]{1,63}\.){1,6}[a-z]{2,20})")
_HOST_START, _HOST_END = re.compile(r"(?<![\w-])"), re.compile(r"(?!\.?[\w-])")
_IP_ADDRESS = re.compile(r"[\d.:]+")
_ALPHANUMERIC_RUN = re.compile(rb"[9ab]{2,}")
_RELAY = re.compile(r"^from (\S++)\s++\((?:[^\s@]*+@)?([^\s\[]*+) ?\[(?!127\.)", re.MULTILINE)
_NUMBERED_HOST = re.compile(r"\d[-.]\d+[-.]\d")
_HEADER_TRAITS = {"list-id": "list", "in-reply-to": "reply"}
_ALIGNMENT_TRAITS = {"return-path": "bounce", "reply-to": "replyto", "message-id": "id"}
_STRUCTURE_TRAITS = {
    "text/plain": "plain",
    "text/html": "html_only",
    "multipart/alternative": "plain_and_html",
    "multipart/mixed": "attachments",
    "multipart/related": "inline_images",
}


def extract_field_texts(
    message: Message, author: Author, results: AuthenticationResults, body: Body
) -> list[FieldText]:
    traits = [] if message.is_parsable else ["unreadable_message"]
    traits += [f"{item.method}_{item.result}" for item in results.items]
    field_texts = _extract_header_texts(message, author.domain, traits)
    field_texts += _extract_body_texts(body, author.domain, traits)
    field_texts.append((fields.TRAIT, " ".join(traits)))
    return field_texts


def extract_text(message: Message) -> str:
    """Return the subject and the visible text, without URLs."""
    return f"{get_untagged_subject(message)} {extract_body(message).text}"


def _extract_header_texts(
    message: Message, sender_domain: str, traits: list[str]
) -> list[FieldText]:
    headers = message.headers
    names = [name for name in headers if name in fields.NAMED_HEADERS]
    field_texts = [
        (fields.HEADER_FIELDS[name], headers[name][0][:MAX_HEADER_CHARACTERS])
        for name in names
        if name in fields.HEADER_FIELDS
    ]
    subject = get_untagged_subject(message)
    # The text after a hop's semicolon is its date.
    hops = [
        hop[:500].rpartition(";")[0] or hop[:500] for hop in headers.get("received", ())[:MAX_HOPS]
    ]
    route = "\n".join(hops).lower()
    boundary = BOUNDARY.search(message.get_header("content-type"))
    id_pattern = _compute_pattern(message.get_header("message-id").partition("@")[0])
    boundary_pattern = _compute_pattern(boundary[1] if boundary else "")
    field_texts += [
        (fields.SUBJECT, subject),
        (fields.BODY, subject),
        (fields.HOP, route),
        (fields.HEADER_ORDER, " ".join(names).replace("-", "_")),
        (fields.PATTERN, f"id_{id_pattern} boundary_{boundary_pattern}"),
    ]
    traits.append(f"hops_{len(hops)}")
    for name, prefix in _ALIGNMENT_TRAITS.items():
        if name in headers:
            is_aligned = _mentions_domain(
                headers[name][0][:MAX_HEADER_CHARACTERS].lower(), sender_domain
            )
            traits.append(f"{prefix}_same" if is_aligned else f"{prefix}_differs")
    if hops:
        is_sender_in_route = _mentions_domain(route, sender_domain)
        traits.append("sent_by_sender" if is_sender_in_route else "sent_by_other")
    traits += _detect_relay_traits(route, sender_domain)
    traits += [trait for name, trait in _HEADER_TRAITS.items() if name in headers]
    traits.append(_STRUCTURE_TRAITS.get(message.root.content_type, "other_layout"))
    if subject.isupper():
        traits.append("subject_in_capitals")
    display_name = message.get_header("from")[:300].lower().rpartition("<")[0]
    if _contains_other_domain(display_name, sender_domain):
        traits.append("name_belies_address")
    return field_texts


def _detect_relay_traits(route: str, sender_domain: str) -> list[str]:
    """Compare each relay's HELO name with the reverse DNS name of its address."""
    traits = []
    for helo_name, reverse_name in _RELAY.findall(route):
        if reverse_name in ("", "unknown"):
            traits.append("relay_unnamed")
        else:
            is_aligned = helo_name == reverse_name or (
                get_registrable_domain(helo_name) == get_registrable_domain(reverse_name)
            )
            traits.append("helo_same" if is_aligned else "helo_differs")
            if _NUMBERED_HOST.search(reverse_name):
                traits.append("relay_numbered")
            if _mentions_domain(reverse_name, sender_domain):
                traits.append("relay_of_sender")
        if "." not in helo_name:
            traits.append("helo_bare")
    return traits


def _extract_body_texts(body: Body, sender_domain: str, traits: list[str]) -> list[FieldText]:
    field_texts: list[FieldText] = [(fields.BODY, body.text)]
    if body.is_malformed:
        traits.append("unreadable_part")
    for content_type, charset, encoding, filename, _ in body.parts:
        field_texts.append((fields.PART, f"{content_type} {charset} {encoding}"[:200]))
        if filename:
            field_texts.append((fields.ATTACHMENT, filename[-200:]))
    for html in body.html_parts:
        if hidden_count := html.hidden_character_count:
            traits.append("much_hidden_text" if hidden_count > 200 else "hidden_text")
        if any(starmap(_has_link_text_mismatch, html.link_texts[:MAX_LINKS])):
            traits.append("link_belies_text")
    targets = URL.findall(
        " ".join(url for html in body.html_parts for url in html.urls[:MAX_LINKS])
    )
    hosts = {host for host, _ in targets + body.text_urls}
    paths = [path[:100] for _, path in targets + body.text_urls[:MAX_LINKS]]
    field_texts += [(fields.LINK_HOST, " ".join(hosts)), (fields.LINK_PATH, " ".join(paths))]
    if hosts:
        has_sender_link = _mentions_domain(" ".join(hosts), sender_domain)
        traits.append("links_to_sender" if has_sender_link else "links_to_others")
        if any(map(_IP_ADDRESS.fullmatch, hosts)):
            traits.append("links_to_ip_address")
    return field_texts


def _mentions_domain(text: str, domain: str) -> bool:
    """Return True if a host name in `text` is `domain` or one of its subdomains."""
    start = text.find(domain) if domain else -1
    while start >= 0:
        end = start + len(domain)
        if _HOST_START.match(text, start) and _HOST_END.match(text, end):
            return True
        start = text.find(domain, end)
    return False


def _get_character_class(character: str) -> int:
    """Map digits to 9, lower case to a, upper case to b, and the rest to c through z."""
    if character.isdigit():
        return ord("9")
    if character.islower() or character.isupper():
        return ord("a" if character.islower() else "b")
    return ord("c") + ord(character) % 24


_CHARACTER_CLASSES = bytes(_get_character_class(chr(byte)) for byte in range(256))


def _compute_pattern(value: str) -> str:
    """Return the syntax of a generated value, which identifies the program that generated it."""
    return _collapse_runs(value[:60].encode(errors="replace").translate(_CHARACTER_CLASSES))


@lru_cache(maxsize=1024)
def _collapse_runs(classes: bytes) -> str:
    return _ALPHANUMERIC_RUN.sub(
        lambda run: bytes(sorted(set(run[0]))) + b"%d" % (len(run[0]) // 3), classes
    ).decode()


def _contains_other_domain(text: str, domain: str) -> bool:
    host = _DISPLAYED_HOST.search(text)
    return host is not None and get_registrable_domain(host[1]) != domain


def _has_link_text_mismatch(url: str, link_text: str) -> bool:
    target = URL.match(url)
    return bool(target and _contains_other_domain(link_text, get_registrable_domain(target[1])))
