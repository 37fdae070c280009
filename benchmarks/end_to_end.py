"""On Dovecot: train on 2,000 messages in the mailboxes, then filter the next 1,000."""

import sys
import tempfile
from collections import Counter
from pathlib import Path

from benchmarks.corpus import create_argument_parser, load_imap_messages, select_class
from tests.support.dovecot import Dovecot
from tests.support.imap_user import SEEN, ImapUser
from tests.support.installation import Installation


def count_ignoring_mailbox(message_counts):
    return Counter((raw, is_read) for _, raw, is_read in message_counts.elements())


def main():
    messages = load_imap_messages(create_argument_parser(__doc__).parse_args().corpus)
    existing, delivered = messages[:2000], messages[2000:3000]
    with Dovecot() as server, tempfile.TemporaryDirectory() as directory:
        user, ham = ImapUser(server), select_class(existing, False)
        user.append_messages(select_class(existing, True), "Junk")
        user.append_messages(ham[:-300], "Archive", [SEEN])
        user.append_messages(ham[-300:], "INBOX", [SEEN])
        installation = Installation(Path(directory)).add_account(user)
        initial_counts = user.count_messages()
        installation.run_command("run", "--once")
        assert user.count_messages() == initial_counts, "The initial sync changed a mailbox."
        print("trained on {} spam and {} ham".format(*installation.count_examples()))
        for index, (raw, _) in enumerate(delivered):
            user.append_message(raw, flags=[SEEN] if index % 5 == 0 else [])
        counts_before = user.count_messages()
        installation.run_command("run", "--once")
        counts_after = user.count_messages()
    moved = {raw for _, raw, _ in counts_after - counts_before}
    spam, ham = select_class(delivered, True), select_class(delivered, False)
    caught_count, lost_count = (sum(raw in moved for raw in raws) for raws in (spam, ham))
    is_intact = count_ignoring_mailbox(counts_before) == count_ignoring_mailbox(counts_after)
    print(f"caught {caught_count} of {len(spam)} spam; moved {lost_count} of {len(ham)} ham")
    print(f"every message kept its bytes and read state: {is_intact}")
    return 0 if caught_count >= 0.85 * len(spam) and lost_count <= 2 and is_intact else 1


if __name__ == "__main__":
    sys.exit(main())
