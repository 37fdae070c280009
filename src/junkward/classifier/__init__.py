"""Extract features, fit a model and score messages. No IMAP and no storage."""
