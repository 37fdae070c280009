"""Fuzz one of the project's parsers with atheris: python -m benchmarks.fuzz TARGET [SECONDS]

A finding is an exception, a hang, or superlinear time on an input with a repeated middle part.
"""

import sys
import tempfile
import time
import zlib
from pathlib import Path

import atheris

with atheris.instrument_imports(include=["junkward"]):
    from junkward.imap import partial_messages, responses
    from junkward.imap.fetch import parse_summary
    from junkward.imap.uids import parse_uid_set
    from junkward.mail import addresses, authentication, author, html, route, sources
    from junkward.mail.mime import Message

AMPLIFIED_FRACTION = 1 / 64
SMALL_BYTES, LARGE_BYTES = 16 << 10, 128 << 10
# Linear time gives a ratio of 8, and quadratic time 64.
MAX_TIME_RATIO, MIN_REPORTED_SECONDS = 30, 0.5


def parse_html(data):
    html.parse_html(data.decode(errors="replace"))


def parse_addresses(data):
    message = Message(b"From: " + data + b"\nTo: " + data + b"\nList-Id: " + data + b"\n\n")
    author.parse_author(message)
    addresses.get_sender(message), addresses.get_recipients(message), addresses.get_list_id(message)
    addresses.parse_message_ids(data.decode(errors="replace"))


def parse_authentication(data):
    message = Message(b"Authentication-Results: " + data + b"\n\n")
    for trusted_id in (None, "", authentication.get_top_authserv_id(message)):
        results = authentication.parse_authentication_results(message, trusted_id)
        results.check_alignment("a.example")
    route.find_relay(message)


def parse_mbox(data):
    for _ in sources.read_source(sources.MailSource("mbox", data=data)):
        pass


def parse_imap(data):
    head, separator, literal = data.partition(b"\n")
    lines = [(head, literal), b")"] if separator else [head]
    list(responses.parse_list_response(lines))
    responses.parse_status_responses(lines), responses.parse_search_response(lines)
    parse_uid_set(head)
    for uid, items in responses.parse_fetch_response(lines).items():
        parse_summary(uid, items)
    for _, root in partial_messages.parse_structures(lines):
        sections = {name: literal for name, _ in partial_messages.select_sections(root)}
        partial_messages.assemble_message(root, sections)


TARGETS = {
    "html": (
        parse_html,
        b"<style>@media a{.a{color:#fff;display:none}}body{background:rgb(1,2,3)}</style><!--c-->"
        b"<p class='a' bgcolor=red style=\"font-size:0px;opacity:.1;color:hsl(0,0%,99%)\" hidden>"
        b"x&amp;&#65;<a href='http://a.example'>b</a><font color=white><img src=a></p>",
    ),
    "addresses": (parse_addresses, b'"A, \\"b" (c) =?utf-8?q?d?= <e+f@g.example>, h: i@xn--j.k;'),
    "authentication": (
        parse_authentication,
        b'(c) mx.example 1; spf=pass (a; b) smtp.mailfrom="x"@a.example; dkim=pass '
        b"header.d=a.example; dmarc/1=fail header.from=a.example; arc=pass\n"
        b"Received: from a.example (b.example [93.184.216.34]) by mx.example",
    ),
    "mbox": (
        parse_mbox,
        b"From - Mon Jan  4 10:00:00 2027\n>From - a\nX-Mozilla-Status: 0008\n\nx\n\n"
        b"From a@b 10:00\r\nSubject: b\r\n\r\ny",
        b"12\nSubject: a\n\n<?xml",
        b"\x1f\x8b\x08\0\0\0\0\0\0\3" + zlib.compress(b"Subject: a\n\nb", wbits=-15),
    ),
    "imap": (
        parse_imap,
        b'(\\Junk) "/" "&BCEEPwQwBDw-"',
        b'"a" (MESSAGES 1 UIDNEXT 2)',
        b'1 (UID 2 FLAGS () X-GM-MSGID 7 INTERNALDATE " 4-Jan-2027 10:00:00 +0100" '
        b"BODY[HEADER.FIELDS (FROM)]<0> {7}\nFrom: a",
        b'1 (UID 2 FLAGS (\\Seen) INTERNALDATE "04-Jan-2027 10:00:00 +0000" RFC822.SIZE 9.3e+06 '
        b'EMAILID (a) BODYSTRUCTURE (("text" "plain" ("name" "a.htm") NIL NIL "7bit" 1 1) "mixed") '
        b"BODY[HEADER]<0> {30}\nContent-Type: a/b; boundary=cd",
    ),
}


def measure_seconds(parse_input, data, size):
    checksum = zlib.crc32(data)
    start = (checksum >> 8) % len(data)
    end = start + 1 + (checksum >> 20) % 24
    unit = data[start:end]
    amplified = data[:start] + unit * (size // len(unit)) + data[end:]
    started_at = time.process_time()
    parse_input(amplified)
    return time.process_time() - started_at


def main():
    parse_input, *seeds = TARGETS[sys.argv[1]]
    seconds = int(sys.argv[2]) if len(sys.argv) > 2 else 300

    def test_input(data):
        parse_input(data)
        if data and zlib.crc32(data) % 256 < 256 * AMPLIFIED_FRACTION:
            large_seconds = measure_seconds(parse_input, data, LARGE_BYTES)
            if large_seconds > MIN_REPORTED_SECONDS:
                ratio = large_seconds / measure_seconds(parse_input, data, SMALL_BYTES)
                assert ratio < MAX_TIME_RATIO, f"8 times the input took {ratio:.0f} times as long."

    directory = Path(tempfile.mkdtemp(prefix="fuzz-"))
    for index, seed in enumerate(seeds):
        (directory / str(index)).write_bytes(seed)
    options = [f"-max_total_time={seconds}", "-timeout=30", f"-artifact_prefix={directory}/"]
    atheris.Setup([sys.argv[0], str(directory), *options], test_input)
    atheris.Fuzz()


if __name__ == "__main__":
    main()
