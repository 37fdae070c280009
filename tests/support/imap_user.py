"""Simulates the user's mail client and the provider's deliveries."""

import socket
from collections import Counter
from datetime import UTC, datetime, timedelta
from typing import NamedTuple
from uuid import uuid4

from imapclient import IMAPClient
from time_machine import escape_hatch

SEEN, DELETED = b"\\Seen", b"\\Deleted"
_BATCH_SIZE = 500


class StoredMessage(NamedTuple):
    mailbox: str
    uid: int
    raw: bytes
    flags: set[bytes]
    received_at: datetime


def get_server_time():
    """Return the real time, even while a test has shifted this process's clock."""
    real_datetime = escape_hatch.datetime.datetime if escape_hatch.is_travelling() else datetime
    return real_datetime.now(UTC)


class ImapUser:
    def __init__(self, server):
        self.server = server
        if hasattr(server, "create_user"):
            self.name = server.create_user()
        else:
            self.name = getattr(server, "user", f"u{uuid4().hex[:12]}")
        self.connect()

    def connect(self):
        port = getattr(self.server, "starttls_port", self.server.port)
        self.imap = IMAPClient("127.0.0.1", port, ssl=False, timeout=120)
        self.imap.socket().setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self.imap._imap.debug = 0
        self.imap.plain_login(self.name, self.server.password)

    def append_message(self, raw, mailbox="INBOX", flags=(), age=timedelta()):
        self.imap.append(mailbox, raw, flags, get_server_time() - age)
        return raw

    def append_messages(self, raws, mailbox="INBOX", flags=(), age=timedelta()):
        # Dovecot executes these even if it does not advertise them.
        self.imap._cached_capabilities = (b"MULTIAPPEND", b"LITERAL+")
        date = get_server_time() - age
        for start in range(0, len(raws), _BATCH_SIZE):
            batch = [
                {"msg": raw, "flags": flags, "date": date}
                for raw in raws[start : start + _BATCH_SIZE]
            ]
            self.imap.multiappend(mailbox, batch)
        return raws

    def list_mailboxes(self):
        entries = self.imap.list_folders()
        return sorted(name for attributes, _, name in entries if b"\\Noselect" not in attributes)

    def list_messages(self, mailbox, *, include_deleted=False):
        self.imap.select_folder(mailbox)
        uids, fetched = self.imap.search("ALL" if include_deleted else "UNDELETED"), {}
        for start in range(0, len(uids), _BATCH_SIZE):
            items = ["BODY.PEEK[]", "FLAGS", "INTERNALDATE"]
            fetched |= self.imap.fetch(uids[start : start + _BATCH_SIZE], items)
        return [
            StoredMessage(
                mailbox,
                uid,
                data[b"BODY[]"],
                set(data[b"FLAGS"]) - {b"\\Recent"},
                data[b"INTERNALDATE"],
            )
            for uid, data in fetched.items()
        ]

    def list_all_messages(self):
        return [item for mailbox in self.list_mailboxes() for item in self.list_messages(mailbox)]

    def count_messages(self):
        """Count the account's messages by (mailbox, bytes, is read)."""
        return Counter((m.mailbox, m.raw, SEEN in m.flags) for m in self.list_all_messages())

    def find_copies(self, raw):
        return [message for message in self.list_all_messages() if message.raw == raw]

    def find_mailboxes(self, *raws):
        """Return the mailbox of every copy of each message, in the order of `raws`."""
        messages = self.list_all_messages()
        mailboxes = [[item.mailbox for item in messages if item.raw == raw] for raw in raws]
        return [" ".join(names) for names in mailboxes]

    def get_flags(self, raw):
        return {flag.decode() for flag in self.find_copies(raw)[0].flags}

    def add_flags(self, raw, *flags):
        copy = self.find_copies(raw)[0]
        self.imap.select_folder(copy.mailbox)
        self.imap.add_flags([copy.uid], flags)

    def move_message(self, raw, target, method="move"):
        """Move by "move", by "copy" and \\Deleted, or by "upload". Return the new bytes."""
        copy = self.find_copies(raw)[-1]
        if method == "move" and not getattr(self.server, "HAS_MOVE", True):
            self.imap.select_folder(copy.mailbox)
            self.imap.copy([copy.uid], target)
            self.expunge_uid(copy.mailbox, copy.uid)
        elif method == "move":
            self.move_uids(copy.mailbox, str(copy.uid), target)
        elif method == "copy":
            self.imap.select_folder(copy.mailbox)
            self.imap.copy([copy.uid], target)
            self.imap.add_flags([copy.uid], [DELETED])
        else:
            raw = b"X-Client: re-uploaded\r\n" + raw
            self.imap.append(target, raw, copy.flags & {SEEN}, copy.received_at)
            self.expunge_uid(copy.mailbox, copy.uid)
        return raw

    def move_uids(self, source, uid_set, target):
        self.imap.select_folder(source)
        self.imap._imap.uid("MOVE", uid_set, self.imap._normalise_folder(target))

    def move_all_messages(self, source, target):
        self.move_uids(source, "1:*", target)

    def empty_mailbox(self, mailbox):
        self.imap.select_folder(mailbox)
        if uids := self.imap.search("ALL"):
            self.imap._imap.uid("STORE", f"{min(uids)}:*", "+FLAGS.SILENT", "(\\Deleted)")
            self.imap.expunge()

    def expunge_message(self, raw):
        copy = self.find_copies(raw)[0]
        self.expunge_uid(copy.mailbox, copy.uid)

    def expunge_uid(self, mailbox, uid):
        self.imap.select_folder(mailbox)
        self.imap.add_flags([uid], [DELETED])
        self.imap._imap.uid("EXPUNGE", str(uid))

    def reset_uidvalidity(self, mailbox, insert_third=None):
        """Rebuild `mailbox` with a new UIDVALIDITY, and its messages in reverse order."""
        items = [(m.raw, m.flags, m.received_at) for m in reversed(self.list_messages(mailbox))]
        if insert_third:
            items.insert(2, (insert_third, (), get_server_time()))
        self.empty_mailbox(mailbox)
        uidvalidity = self.imap.select_folder(mailbox)[b"UIDVALIDITY"] + 1000
        self.imap.logout()
        self.server.run_doveadm(
            "mailbox", "update", "-u", self.name, "--uid-validity", str(uidvalidity), mailbox
        )
        self.connect()
        for item in items:
            self.imap.append(mailbox, *item)
