"""Errors, files, text, retries and locks. Nothing here is specific to mail."""
