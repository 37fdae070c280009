"""An embedded IMAP server and synthetic mail, for `junkward demo`."""
