"""A message becomes field texts, then tokens, then hashes."""
