"""Find the server and connect to it, before any secret is requested."""

import re
from pathlib import Path

from junkward.cli import output
from junkward.cli.prompts import prompt_text
from junkward.cli.wizard.account_builder import AccountBuilder
from junkward.domain.choices import Security
from junkward.imap.client import ImapClient
from junkward.imap.errors import TlsHandshakeError, TransientServerError, UntrustedCertificateError
from junkward.imap.tls import get_tls_context
from junkward.util.errors import UsageError

_HOST_AND_PORT = re.compile(
    r"(?:imaps?://)?\[?([\w.-]+|[0-9a-f:]+(?=\]))\]?(?:[: ](\d{1,5}))?/?", re.IGNORECASE
)


def configure_server(builder: AccountBuilder) -> None:
    if ca_file := builder.values.get("ca_file"):
        get_tls_context(Path(ca_file))  # fail now: no other server would fix an invalid --ca-file
    is_confirmed = bool(builder.existing or builder.options.host) or _discover_server(builder)
    while True:
        try:
            if not is_confirmed:
                _prompt_server(builder)
            _verify_connection(builder)
            break
        except (TransientServerError, UsageError) as error:
            builder.print_or_raise(error)
            is_confirmed = isinstance(error, UntrustedCertificateError) and _prompt_ca_file(builder)
    if builder.values.get("user", builder.address) != builder.address and not builder.existing:
        builder.values["addresses"] = [builder.address]


def _discover_server(builder: AccountBuilder) -> bool:
    """Return True if a server was found that needs no confirmation."""
    from junkward.config.discovery import PRESET_SOURCE, ServerDiscovery

    if (server := ServerDiscovery().find_server(builder.address)) is None:
        output.print_line(
            "No server was found for that address. Your mail client's settings name it."
        )
        return False
    options = builder.options
    builder.values |= {
        "user": options.user or server.user,
        "host": server.host,
        "port": options.port or server.port,
        "security": options.security or server.security.value,
    }
    output.print_line(
        f"Found the server {server.host} ({server.source}). Your password would be sent there."
    )
    return bool(options.yes or (server.source == PRESET_SOURCE and not builder.is_interactive))


def _prompt_server(builder: AccountBuilder) -> None:
    host, port = builder.values.get("host", ""), builder.values.get("port") or 993
    default = host if port == 993 or not host else f"{host}:{port}"
    flags = "--host, or --yes to accept a discovered server"
    answer = builder.prompt_value("IMAP server", flags, default)
    if default and answer.lower() in ("y", "yes", default.lower()):
        return
    if not (match := _HOST_AND_PORT.fullmatch(answer)):
        raise UsageError("Type the host name, as in imap.example.org, with :PORT if it is not 993.")
    port = int(match[2]) if match[2] else builder.options.port
    builder.values |= {"host": match[1], "port": port, "security": builder.options.security}


def _verify_connection(builder: AccountBuilder) -> None:
    account = builder.build_account()
    try:
        ImapClient(account).close()
    except TlsHandshakeError:
        if builder.options.security or account.security is not Security.TLS:
            raise
        builder.values |= {"port": account.port, "security": "starttls"}
        ImapClient(builder.build_account()).close()
    is_plain = account.security is Security.NONE
    tls_state = "unencrypted, on this machine" if is_plain else "with a trusted certificate"
    output.print_line(f"Connected to {account.host}:{account.port}, {tls_state}.")


def _prompt_ca_file(builder: AccountBuilder) -> bool:
    while answer := prompt_text(
        "Its authority's certificate file, or Enter to name another server"
    ):
        path = Path(answer.strip("'\"")).expanduser().absolute()
        try:
            get_tls_context(path)
        except UsageError as error:
            builder.print_or_raise(error)
        else:
            builder.values["ca_file"] = str(path)
            return True
    return False
