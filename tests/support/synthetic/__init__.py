"""Model-written transactional ham and current spam, which the public corpora lack."""

import re
import tomllib
from email import policy
from email.message import EmailMessage
from email.utils import parseaddr
from html import unescape
from pathlib import Path

_DATE = "Wed, 06 Jan 2027 09:00:00 +0000"


def load_synthetic_messages(name):
    """Return (raw, is_spam) for each message of `development` or `holdout`."""
    entries = tomllib.loads(Path(__file__).with_name(f"{name}.toml").read_text("utf-8"))
    return [
        (build_message(entry, index), label == "spam")
        for label in ("ham", "spam")
        for index, entry in enumerate(entries[label])
    ]


def build_message(entry, index):
    relay, dkim_domains = entry["relay"], entry.get("dkim", [])
    from_domain = parseaddr(entry["from"])[1].rpartition("@")[2]
    results = [f"spf={entry['spf']} smtp.mailfrom={entry['return_path']}"]
    results += [f"dkim=pass header.d={domain}" for domain in dkim_domains]
    results.append(f"dmarc={entry['dmarc']} header.from={from_domain}")
    headers = [
        ("Return-Path", f"<{entry['return_path']}>"),
        ("Authentication-Results", f"mx.example.org; {'; '.join(results)}"),
        (
            "Received",
            f"from {relay} ([192.0.2.{index + 1}]) by mx.example.org with ESMTPS; {_DATE}",
        ),
        *(("DKIM-Signature", f"v=1; a=rsa-sha256; d={domain}; s=s1") for domain in dkim_domains),
        ("From", entry["from"]),
        ("Subject", entry["subject"]),
        *({"Date": _DATE, "To": "me@example.org"} | entry.get("headers", {})).items(),
    ]
    if entry["spf"] is None:  # the server records no results
        del headers[1]
    header_block = "".join(f"{name}: {value}\r\n" for name, value in headers)
    return header_block.encode() + _build_body(entry, index).as_bytes()


def _build_body(entry, index):
    body, text, html = EmailMessage(policy.SMTP), entry.get("text"), entry.get("html")
    if entry.get("has_text_alternative") and not text:
        text = unescape(re.sub(r"(?s)<style.*?</style>|<[^>]*>", " ", html))
    body.set_content(text or html or "", subtype="plain" if text or not html else "html")
    if text and html:
        body.add_alternative(html, subtype="html")
        body.set_boundary(f"alternative-{index}")
    if filename := entry.get("attachment"):
        body.add_attachment(b"%PDF-1.7", "application", "octet-stream", filename=filename)
        body.set_boundary(f"mixed-{index}")
    return body
