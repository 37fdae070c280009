"""Extract features, score, decide and train, for every interface. No IMAP."""
