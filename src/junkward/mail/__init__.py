"""Parse untrusted mail in bounded time and memory: MIME, HTML, addresses and mail files."""
