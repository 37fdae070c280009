"""The least that any filter must do: fetch the Inbox in batches, and copy the spam to Junk."""

import json
import ssl
import sys
from pathlib import Path

from imapclient import IMAPClient

job = json.loads(Path(sys.argv[1]).read_text())
context = ssl.create_default_context(cafile=job["ca_file"])
with IMAPClient("127.0.0.1", job["port"], ssl_context=context) as imap:
    imap.plain_login(job["user"], job["password"])
    imap.select_folder("INBOX")
    uids = imap.search("ALL")
    for start in range(0, len(uids), 500):
        imap.fetch(uids[start : start + 500], ["BODY.PEEK[]"])
    for start in range(0, len(job["spam"]), 500):
        imap.copy(job["spam"][start : start + 500], "Junk")
