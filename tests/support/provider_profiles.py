"""Imitations of providers' servers: Dovecot with their capabilities, behind a rewriting proxy."""

import re
from collections.abc import Callable
from typing import NamedTuple

from tests.support.dovecot import WITHOUT_CONDSTORE

GMAIL_MAILBOXES = {
    "[Gmail]/Spam": "Junk",
    "[Gmail]/All Mail": "All",
    "[Gmail]/Starred": "Flagged",
    "[Gmail]/Bin": "Trash",
    "[Gmail]/Sent Mail": "Sent",
    "Work": "",
}


class Profile(NamedTuple):
    capabilities: str
    mailboxes: dict[str, str]  # Junk is first
    configure_proxy: Callable = lambda proxy: None


def remove_keyword_support(line):
    return re.sub(rb"PERMANENTFLAGS \([^)]*\)", rb"PERMANENTFLAGS (\\Seen \\Deleted)", line)


def imitate_gmail(proxy):
    """Dovecot's GUID stands for X-GM-MSGID."""
    proxy.rewrite_command = lambda line: line.replace(b"X-GM-MSGID", b"X-GUID")
    proxy.rewrite_response = lambda line: line.replace(b"X-GUID", b"X-GM-MSGID")


def imitate_microsoft(proxy):
    def rewrite_response(line):
        if re.match(rb"\* LIST .* INBOX", line):
            return line.replace(b"INBOX", b"Inbox") + b'* LIST () "/" Tabs\tin\ta name\r\n'
        return remove_keyword_support(line)

    proxy.rewrite_response = rewrite_response


def imitate_yahoo(proxy):
    def rewrite_response(line):
        if b"[UIDVALIDITY" in line:
            return line + b"* OK [HIGHESTMODSEQ %d]\r\n" % len(proxy.commands)
        if match := re.search(rb"COPYUID \d+ \S+ (\d+):(\d+)", line):
            reversed_uids = range(int(match[2]), int(match[1]) - 1, -1)
            uid_set = ",".join(map(str, reversed_uids)).encode()
            return line[: match.start(1)] + uid_set + line[match.end(2) :]
        return line

    proxy.rewrite_response = rewrite_response
    proxy.reject_commands(b"MODSEQ", b"TAG BAD [CLIENTBUG] Command arguments invalid")


def imitate_proton_bridge(proxy):
    counts = [0]

    def rewrite_response(line):
        if match := re.match(rb"\* (\d+) EXISTS", line):
            counts.append(int(match[1]))
        return remove_keyword_support(line)

    proxy.rewrite_response = rewrite_response
    proxy.intercept_command = lambda line: (
        b"SEARCH" in line and not counts[-1] and b"TAG NO no such message"
    )


def imitate_netease(proxy):
    def intercept_command(line):
        login_or_id = proxy.find_commands("^(ID |AUTHENTICATE|LOGIN)")
        is_refused = re.search(b" (SELECT|EXAMINE) ", line) and not login_or_id[-1].startswith("ID")
        return is_refused and b"TAG NO SELECT Unsafe Login. Please contact support"

    proxy.intercept_command = intercept_command


def imitate_zimbra(proxy):
    """Multiply each UID by 10, so that there are gaps between all of them."""

    def scale_numbers(text, scale_number):
        return re.sub(rb"\d+", lambda match: b"%d" % scale_number(int(match[0])), text)

    def rewrite_command(line):
        def scale_uid_set(match):
            uid_set = re.sub(rb"(\d+):", lambda first: b"%d:" % (int(first[1]) + 9), match[2])
            return match[1] + scale_numbers(uid_set, lambda uid: uid // 10)

        return re.sub(rb"(UID (?:FETCH|STORE|MOVE|SEARCH UID) )([\d:,]+)", scale_uid_set, line)

    def rewrite_response(line):
        line = re.sub(rb"(?<=UIDNEXT )\d+", lambda match: b"%d" % (int(match[0]) * 10 - 9), line)
        pattern = rb"(^\* SEARCH|\bUID |COPYUID \d+ )([\d ]+)"
        return re.sub(pattern, lambda m: m[1] + scale_numbers(m[2], lambda uid: uid * 10), line)

    proxy.rewrite_command, proxy.rewrite_response = rewrite_command, rewrite_response


def imitate_mail_ru(proxy):
    proxy.rewrite_response = lambda line: re.sub(
        rb"(?<=RFC822.SIZE )\d+", lambda match: b"%.4e" % int(match[0]), line
    )


def imitate_davmail(proxy):
    def rewrite_response(line):
        if line.startswith(b"* SEARCH "):
            return b"".join(b"* SEARCH %s\r\n" % uid for uid in line.split()[2:])
        if re.match(rb"\* LIST .* INBOX", line):
            return line + '* LIST () "/" "R&D été"\r\n* LIST () "/" "&AOk&-"\r\n'.encode()
        return line

    proxy.rewrite_response = rewrite_response


_YAHOO = Profile(WITHOUT_CONDSTORE, {"Bulk Mail": "Junk", "Archive": ""}, imitate_yahoo)
_PLAIN_MAILBOXES = {"Spam": "", "Trash": "", "Archive": ""}
PROFILES = {
    "gmail": Profile(f"{WITHOUT_CONDSTORE} CONDSTORE X-GM-EXT-1", GMAIL_MAILBOXES, imitate_gmail),
    "microsoft": Profile(
        WITHOUT_CONDSTORE, {"Junk Email": "Junk", "Deleted Items": ""}, imitate_microsoft
    ),
    "icloud": Profile(
        "IMAP4rev1 SASL-IR UIDPLUS IDLE CONDSTORE", {"Junk": "", "Sent Messages": ""}
    ),
    "yahoo": _YAHOO,
    "aol": _YAHOO._replace(mailboxes={"Bulk": ""}),
    "proton_bridge": Profile(WITHOUT_CONDSTORE, _PLAIN_MAILBOXES, imitate_proton_bridge),
    "netease": Profile("IMAP4rev1 ID UIDPLUS LITERAL+", {"垃圾邮件": "Junk"}, imitate_netease),
    "zimbra": Profile(WITHOUT_CONDSTORE, _PLAIN_MAILBOXES, imitate_zimbra),
    "zoho": Profile(f"{WITHOUT_CONDSTORE} CONDSTORE", _PLAIN_MAILBOXES | {"Vorlagen": ""}),
    "mail_ru": Profile(WITHOUT_CONDSTORE, _PLAIN_MAILBOXES, imitate_mail_ru),
    "davmail": Profile(WITHOUT_CONDSTORE, _PLAIN_MAILBOXES, imitate_davmail),
}
