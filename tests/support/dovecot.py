"""A private Dovecot on loopback. Any user name can log in, so each test gets an empty account."""

import grp
import os
import pwd
import shutil
import signal
import socket
import subprocess
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import trustme

PASSWORD = "mật-khẩu s3cret"
DOVECOT_PATH = shutil.which("dovecot") or shutil.which("dovecot", path="/usr/sbin")

BASE_CAPABILITIES = "IMAP4rev1 SASL-IR LITERAL+ IDLE NAMESPACE UNSELECT"
WITHOUT_CONDSTORE = f"{BASE_CAPABILITIES} MOVE UIDPLUS"
UIDPLUS_ONLY = f"{BASE_CAPABILITIES} UIDPLUS"
WITHOUT_MOVE_OR_UIDPLUS = BASE_CAPABILITIES

_CONFIG = """
base_dir = {root}/run
state_dir = {root}/state
log_path = {root}/log
protocols = imap
listen = 127.0.0.1
ssl_cert = <{root}/server.pem
ssl_key = <{root}/server.pem
auth_mechanisms = plain login
auth_failure_delay = 0
first_valid_uid = 1
first_valid_gid = 1
default_internal_user = {user}
default_internal_group = {group}
default_login_user = {user}
mail_location = mdbox:{root}/mail/%u
mail_fsync = never
mail_max_userip_connections = 500
imap_max_line_length = 8000
passdb {{
  driver = passwd-file
  args = username_format=anyone {root}/passwords
}}
userdb {{
  driver = static
  args = uid={user} gid={group} home={root}/mail/%u
}}
namespace inbox {{
  inbox = yes
  separator = {separator}
  prefix = {prefix}
{mailboxes}
}}
service imap-login {{
  chroot =
  service_count = 0
  inet_listener imap {{
    port = {starttls_port}
  }}
  inet_listener imaps {{
    port = {port}
  }}
}}
service anvil {{
  chroot =
  unix_listener anvil-auth-penalty {{
    mode = 0
  }}
}}
{extra}
"""
DEFAULT_MAILBOXES = {"Junk": "Junk", "Trash": "Trash", "Sent": "Sent", "Archive": "Archive"}


def find_free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


class Dovecot:
    host, password = "127.0.0.1", PASSWORD

    def __init__(self, capabilities="", mailboxes=DEFAULT_MAILBOXES, prefix="", extra=""):
        """`mailboxes` maps each initial mailbox to its special-use attribute, if it has one."""
        self.root = Path(tempfile.mkdtemp(prefix="dovecot-"))
        self.port, self.starttls_port, self.ca_file = (
            find_free_port(),
            find_free_port(),
            self.root / "ca.pem",
        )
        authority = trustme.CA()
        authority.cert_pem.write_to_path(self.ca_file)
        certificate = authority.issue_cert("127.0.0.1", "localhost")
        certificate.private_key_and_cert_chain_pem.write_to_path(self.root / "server.pem")
        (self.root / "passwords").write_text(f"anyone:{{PLAIN}}{PASSWORD}\n", "utf-8")
        owner = pwd.getpwnam("nobody") if os.geteuid() == 0 else pwd.getpwuid(os.geteuid())
        (self.root / "mail").mkdir()
        os.chown(self.root / "mail", owner.pw_uid, owner.pw_gid)
        self.root.chmod(0o755)
        mailbox_config = "\n".join(
            f'mailbox "{name}" {{\nauto = create\nspecial_use = {use and chr(92) + use}\n}}'
            for name, use in mailboxes.items()
        )
        config = _CONFIG.format(
            root=self.root,
            user=owner.pw_name,
            group=grp.getgrgid(owner.pw_gid).gr_name,
            port=self.port,
            starttls_port=self.starttls_port,
            prefix=prefix,
            separator="." if prefix else "/",
            mailboxes=mailbox_config,
            extra=f"imap_capability = {capabilities}\n{extra}",
        )
        (self.root / "dovecot.conf").write_text(config, "utf-8")

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.stop()
        shutil.rmtree(self.root, ignore_errors=True)

    def start(self):
        command = [DOVECOT_PATH, "-F", "-c", self.root / "dovecot.conf"]
        self._process = subprocess.Popen(command, start_new_session=True)
        for _ in range(500):
            # Wait for a greeting: a server that was just killed can still accept a connection.
            with suppress(OSError), socket.create_connection((self.host, self.starttls_port)) as s:
                if s.recv(4):
                    return
            time.sleep(0.02)
        raise RuntimeError(f"Dovecot did not start; see {self.root}/log")

    def stop(self):
        os.killpg(self._process.pid, signal.SIGKILL)
        self._process.wait()
        (self.root / "run/master.pid").unlink(missing_ok=True)

    def run_doveadm(self, *arguments):
        subprocess.run(["doveadm", "-c", self.root / "dovecot.conf", *arguments], check=True)
