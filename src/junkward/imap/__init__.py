"""The IMAP client: login, mailbox roles, fetching, IDLE and the few commands that modify mail."""
