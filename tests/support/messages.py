"""Build and edit messages. The stub scorer scores `create_spam` as spam and `create_ham` as ham."""

import re
from email import message_from_bytes, policy
from email.message import EmailMessage
from email.utils import formatdate, make_msgid
from uuid import uuid4

from junkward.demo.samples import USER_ADDRESS
from junkward.filtering.extraction import extract_features
from tests.support.stub_scorer import BORDERLINE_SPAM_WORD, SPAM_WORD, UNSURE_WORD


def create_delivered_message(text, **headers):
    serial = uuid4().hex[:12]
    raw = (
        "Authentication-Results: mx.example.org; spf=pass\r\n"
        f"Received: from mail.sender.example by mx.example.org with ESMTP id {serial}\r\n"
        f"From: Sender <{serial}@sender.example>\r\nTo: {USER_ADDRESS}\r\n"
        f"Subject: Message {serial}\r\nDate: Mon, 04 Jan 2027 10:00:00 +0000\r\n"
        f"Message-ID: <{serial}@sender.example>\r\nMIME-Version: 1.0\r\n"
        f'Content-Type: text/plain; charset="utf-8"\r\n\r\n{text} {serial}\r\n'
    )
    return replace_headers(raw.encode(), **headers)


def create_spam(**headers):
    return create_delivered_message(f"{SPAM_WORD} guaranteed low prices", **headers)


def create_borderline_spam(**headers):
    return create_delivered_message(f"{BORDERLINE_SPAM_WORD} an offer", **headers)


def create_unsure(**headers):
    return create_delivered_message(f"{UNSURE_WORD} an offer", **headers)


def create_ham(**headers):
    return create_delivered_message("The agenda for Friday", **headers)


def create_many(create_message, count, **headers):
    return [create_message(**headers) for _ in range(count)]


def create_sent_message(to, subject="Hello", body="See you on Friday.", attached=None, **headers):
    """Return a message from the user, as their client stores it in Sent."""
    message = EmailMessage(policy.SMTP)
    message["From"], message["To"], message["Subject"] = USER_ADDRESS, to, subject
    message["Date"], message["Message-ID"] = formatdate(), make_msgid(domain="example.org")
    message.set_content(body)
    if attached:
        message.add_attachment(message_from_bytes(attached, policy=policy.SMTP))
    return replace_headers(message.as_bytes(), **headers)


def replace_headers(raw, **headers):
    """Prepend `headers`, replacing those of the same name. A value of None only removes."""
    header_block, body = raw.split(b"\r\n\r\n", 1)
    header_block += b"\r\n"
    for key, value in headers.items():
        name = key.replace("_", "-").encode()
        header_block = re.sub(rb"(?im)^%s:.*\n(?:[ \t].*\n)*" % name, b"", header_block)
        if value is not None:
            header_block = b"%s: %s\r\n%s" % (name, value.encode(), header_block)
    return header_block + b"\r\n" + body


def add_attachment(raw, size, filename="offer.pdf", *, is_first_part=False):
    message = message_from_bytes(raw, policy=policy.SMTP)
    message.add_attachment(bytes(size), maintype="application", subtype="pdf", filename=filename)
    if is_first_part:
        message.get_payload().reverse()
    return message.as_bytes()


def get_header(raw, name):
    return str(message_from_bytes(raw, policy=policy.default)[name])


def get_token_texts(raw):
    index = extract_features([raw], for_training=True).token_text_index
    return {text for _, text in index.get_texts(index.tokens, include_private=True)}


def write_messages(directory, messages):
    directory.mkdir(parents=True, exist_ok=True)
    for index, raw in enumerate(messages):
        (directory / f"{index:05}.eml").write_bytes(raw)
    return directory
