"""A personal spam filter for any IMAP account and any mail client."""

__version__ = "0.2.0"
