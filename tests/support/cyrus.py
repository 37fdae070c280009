"""A private Cyrus IMAP on loopback, with the IMAP settings of Debian's imapd.conf."""

from uuid import uuid4

from imapclient import IMAPClient

from tests.support.processes import SERVERS_DIRECTORY, UnpackedServer

_PACKAGE_DIRECTORY = SERVERS_DIRECTORY / "cyrus"
IS_INSTALLED = (_PACKAGE_DIRECTORY / "usr/lib/cyrus/bin/imapd").exists()
MAILBOX_NAMES = {name: f"INBOX.{name}" for name in ("Junk", "Trash", "Sent", "Archive")}

_IMAPD_CONFIG = """\
configdirectory: {root}/state
defaultpartition: default
partition-default: {root}/mail
sievedir: {root}/sieve
temp_path: {root}/tmp
cyrus_user: {user}
servername: localhost
altnamespace: no
unixhierarchysep: no
hashimapspool: true
allowplaintext: yes
sasl_pwcheck_method: auxprop
sasl_sasldb_path: {root}/sasldb
imapidlepoll: {idle_poll_seconds}
autocreate_quota: 0
autocreate_inbox_folders: Junk | Trash | Sent | Archive
autocreate_subscribe_folders: Junk | Trash | Sent | Archive
xlist-junk: Junk
xlist-trash: Trash
xlist-sent: Sent
xlist-archive: Archive
"""
_MASTER_CONFIG = """\
SERVICES {{
  imap cmd="{root}/bin/imapd -C {root}/imapd.conf -U 30" listen="{host}:{port}" proto="tcp4"
}}
"""


class Cyrus(UnpackedServer):
    IS_INSTALLED, mailbox_names = IS_INSTALLED, MAILBOX_NAMES

    def __init__(self, idle_poll_seconds=60):
        """Debian does not run idled, so IDLE reports changes every `idle_poll_seconds`."""
        self._idle_poll_seconds = idle_poll_seconds

    def _start_server(self):
        self._copy_binaries(
            _PACKAGE_DIRECTORY,
            "usr/lib/cyrus/bin/master",
            "usr/lib/cyrus/bin/imapd",
            "usr/lib/cyrus/bin/ctl_cyrusdb",
            "usr/lib/*/libcyrus*.so.0",
            "usr/sbin/saslpasswd2",
        )
        for name in ("state/db", "state/socket", "mail", "sieve", "tmp"):
            (self.root / name).mkdir(parents=True)
        imapd_config, master_config = self.root / "imapd.conf", self.root / "cyrus.conf"
        imapd_config.write_text(
            _IMAPD_CONFIG.format(
                root=self.root, user=self._owner.pw_name, idle_poll_seconds=self._idle_poll_seconds
            )
        )
        master_config.write_text(
            _MASTER_CONFIG.format(root=self.root, host=self.host, port=self.port)
        )
        self._set_owner(self.root)
        self._run_program("ctl_cyrusdb", "-C", imapd_config, "-r")
        # Without -D, master redirects its standard error to /dev/null.
        arguments = ["-D", "-C", imapd_config, "-M", master_config, "-p", self.root / "master.pid"]
        self._wait_for_greeting(self._start_process("master", *arguments))

    def create_user(self):
        """Return the login name of a new account with an empty INBOX and `mailbox_names`."""
        name = f"u{uuid4().hex[:12]}"
        arguments = ["-p", "-c", "-f", self.root / "sasldb", "-u", "localhost", name]
        self._run_program("saslpasswd2", *arguments, stdin_bytes=self.password.encode())
        # The first login creates the mailboxes, and concurrent first logins would race.
        with IMAPClient(self.host, self.port, ssl=False, timeout=60) as imap:
            imap.login(name, self.password)
        return name
