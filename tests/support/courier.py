"""A private Courier IMAP on loopback, with the settings of Debian's /etc/courier/imapd."""

import re
import socketserver
import threading
from uuid import uuid4

from tests.support.processes import SERVERS_DIRECTORY, UnpackedServer

_PACKAGE_DIRECTORY = SERVERS_DIRECTORY / "courier"
IS_INSTALLED = (_PACKAGE_DIRECTORY / "usr/bin/imapd").exists()
MAILBOX_NAMES = {name: f"INBOX.{name}" for name in ("Junk", "Trash", "Sent", "Archive")}

# Relative to the server's working directory; see scripts/install_servers.sh.
_AUTH_SOCKET_PATH = "run/courier/authdaemon/socket"


def _read_default_settings():
    config = (_PACKAGE_DIRECTORY / "etc/courier/imapd").read_text("utf-8")
    return dict(re.findall(r'(?m)^(IMAP_\w+)="?([^"$\n]*)"?$', config))


class Courier(UnpackedServer):
    IS_INSTALLED, mailbox_names = IS_INSTALLED, MAILBOX_NAMES
    HAS_MOVE = False

    def __init__(self, idle_poll_seconds=60):
        """Debian disables IMAP_ENHANCEDIDLE, so IDLE reports changes every `idle_poll_seconds`."""
        self._idle_poll_seconds = idle_poll_seconds
        self._user_names = set()

    def _start_server(self):
        self._copy_binaries(
            _PACKAGE_DIRECTORY,
            "usr/bin/imapd",
            "usr/bin/maildirmake.courier",
            "usr/lib/courier/courier/imaplogin",
            "usr/lib/libcourierauth*.so.0",
            "usr/lib/*/libfam.so.0",
            "usr/libexec/gam_server",
            "usr/sbin/couriertcpd",
        )
        (self.root / "mail").mkdir()
        self._start_auth_server()
        self._set_owner(self.root)
        # imapd waits for mailbox locks through gamin, which would otherwise start as a daemon.
        self._start_process("gam_server", "--notimeout", self.root.name)
        environment = _read_default_settings() | {
            "GAM_CLIENT_ID": self.root.name,
            "IMAP_IDLE_TIMEOUT": str(self._idle_poll_seconds),
            "IMAP_SHAREDINDEXFILE": str(self.root / "shared-index"),
        }
        process = self._start_process(
            "couriertcpd",
            f"-address={self.host}",
            # All tests connect from one address, and Debian's limit per address is 20.
            "-maxprocs=500",
            "-maxperip=500",
            "-nodnslookup",
            "-noidentlookup",
            str(self.port),
            self.root / "bin/imaplogin",
            self.root / "bin/imapd",
            "Maildir",
            environment=environment,
        )
        self._wait_for_greeting(process)

    def _start_auth_server(self):
        """Replace authdaemond, whose configuration and database paths are compiled in."""
        get_auth_response = self._get_auth_response

        class AuthHandler(socketserver.StreamRequestHandler):
            def handle(self):
                # Lines such as TCPREMOTEIP=... precede the request.
                header = next(line for line in self.rfile if line.startswith(b"AUTH "))
                byte_count = int(header.removeprefix(b"AUTH "))
                request = self.rfile.read(byte_count).decode("utf-8", "replace")
                self.wfile.write(get_auth_response(request).encode())

        socket_path = self.root / _AUTH_SOCKET_PATH
        socket_path.parent.mkdir(parents=True)
        server = socketserver.UnixStreamServer(str(socket_path), AuthHandler)
        self._exit_stack.enter_context(server)
        # imaplogin connects without blocking, so a full backlog would fail the login.
        server.socket.listen(500)
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        self._exit_stack.callback(server.shutdown)

    def _get_auth_response(self, request):
        _service, _method, name, password, *_ = request.split("\n")
        if name not in self._user_names or password != self.password:
            return "FAIL\n"
        return (
            f"UID={self._owner.pw_uid}\nGID={self._owner.pw_gid}\n"
            f"HOME={self.root / 'mail' / name}\nADDRESS={name}\n.\n"
        )

    def create_user(self):
        """Return the login name of a new account with an empty INBOX and `mailbox_names`."""
        name = f"u{uuid4().hex[:12]}"
        maildir = self.root / "mail" / name / "Maildir"
        maildir.parent.mkdir()
        self._set_owner(maildir.parent)
        self._run_program("maildirmake.courier", maildir)
        for mailbox in self.mailbox_names:
            self._run_program("maildirmake.courier", "-f", mailbox, maildir)
        self._user_names.add(name)
        return name
