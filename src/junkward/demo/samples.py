"""Generate synthetic delivered messages from the templates in mail.toml."""

import random
import re
import tomllib
from email.message import EmailMessage
from email.policy import SMTP
from email.utils import formatdate, parseaddr
from functools import cache
from html import escape
from importlib.resources import files
from typing import NamedTuple

USER_ADDRESS = "me@example.org"

_FIRST_DATE = 1_795_000_000
_ALTERNATIVES = re.compile(r"\{([^{}]*)\}")
_NETWORKS = ("192.0.2", "198.51.100", "203.0.113")
_MAILERS = ("Thunderbird 128", "Apple Mail (2.3826)", "Outlook 16.0", "PHPMailer 6.9", "")


class SampleMessage(NamedTuple):
    subject: str
    message_id: str
    raw: bytes


@cache
def _load_templates() -> dict[str, list[dict[str, str]]]:
    return tomllib.loads(files(__package__).joinpath("mail.toml").read_text("utf-8"))


class SampleGenerator:
    """The same seed gives the same mail."""

    def __init__(self, seed: int = 0) -> None:
        self._random = random.Random(seed)  # noqa: S311

    def create_samples(self, kind: str, repeat_count: int = 1) -> list[SampleMessage]:
        """Return `repeat_count` variations of every template of `kind`."""
        indices = list(range(len(_load_templates()[kind]))) * repeat_count
        return [self.create_sample(kind, index) for index in indices]

    def create_sample(self, kind: str, index: int) -> SampleMessage:
        template, is_bulk_spam = _load_templates()[kind][index], kind.endswith("spam")
        generator = self._random
        sender, subject, body = (
            _ALTERNATIVES.sub(lambda match: generator.choice(match[1].split("|")), template[key])
            for key in ("from", "subject", "body")
        )
        domain = parseaddr(sender)[1].rpartition("@")[2]
        serial = f"{generator.getrandbits(64):016x}"
        # Some spam is authenticated, and some ham senders never are.
        is_authenticated = generator.random() < 0.3 if is_bulk_spam else index % 10 != 9
        address = f"{generator.choice(_NETWORKS)}.{generator.randrange(1, 255)}"
        relay = (
            f"mail.{domain} (mail.{domain}"
            if is_authenticated
            else f"host{generator.randrange(999)} (unknown"
        )
        message, date = EmailMessage(SMTP), formatdate(_FIRST_DATE + generator.randrange(10**6))
        result = "pass" if is_authenticated else "none"
        message["Authentication-Results"] = f"mx.example.org; spf={result} smtp.mailfrom={domain}"
        message["Received"] = (
            f"from {relay} [{address}]) by mx.example.org with ESMTP id {serial[:10]}; {date}"
        )
        message["From"], message["To"], message["Subject"] = sender, USER_ADDRESS, subject
        message["Date"], message["Message-ID"] = date, f"<{serial}@{domain}>"
        if mailer := generator.choice(_MAILERS):
            message["X-Mailer"] = mailer
        if "list" in template:
            message["List-Id"] = f"<{template['list']}>"
        message.set_content(body)
        if generator.random() < (0.6 if is_bulk_spam else 0.3):
            html = re.sub(r"https?://\S+", r'<a href="\g<0>">\g<0></a>', escape(body))
            message.add_alternative(f"<html><body><p>{html}</p></body></html>", subtype="html")
            message.set_boundary(f"part-{serial}")
        return SampleMessage(subject, f"<{serial}@{domain}>", message.as_bytes())
