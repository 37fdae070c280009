"""Certificates are always verified. No setting disables verification."""

import ssl
from functools import cache
from pathlib import Path

import truststore

from junkward.util.errors import UsageError


@cache
def get_tls_context(ca_file: Path | None) -> ssl.SSLContext:
    if ca_file is None:
        return truststore.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    try:
        return ssl.create_default_context(cafile=ca_file)
    except FileNotFoundError as error:
        raise UsageError(f"{ca_file} does not exist. Give the path of a PEM file.") from error
    except OSError as error:
        message = f"ca_file {ca_file} contains no certificate. Export it in PEM format."
        raise UsageError(message) from error
