"""Reproduce the classifier's parameters. No reported shuffle and no holdout mail is used here."""
