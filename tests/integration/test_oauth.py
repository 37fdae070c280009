"""OAuth2 from `setup` to expiry, against a local authority and Dovecot's XOAUTH2."""

import base64
import json
import secrets
import sys
import time
from types import SimpleNamespace
from urllib.parse import urlencode

import pytest

from tests.support.dovecot import Dovecot
from tests.support.https import run_http_server
from tests.support.imap_user import ImapUser
from tests.support.installation import wait_until
from tests.support.messages import create_spam
from tests.support.proxy import Proxy

ADDRESS = "me@example.org"
BROWSER_SCRIPT = """
import re, sys, requests
page = requests.get(sys.argv[1])
if form := re.fullmatch("POST (.*)[?](.*)", page.text):
    requests.post(form[1], form[2], headers={"Content-Type": "application/x-www-form-urlencoded"})
"""


def encode_claims(claims):
    return base64.urlsafe_b64encode(json.dumps(claims).encode()).decode().rstrip("=")


class Authority:
    """Implements enough of both providers' protocols, and validates tokens for Dovecot."""

    def __init__(self):
        self.url, self.nonce, self.is_revoked = "", None, False
        self.valid_tokens, self.issued_tokens, self.grants, self.scope = set(), [], [], ""

    def __call__(self, path, parameters):
        endpoint = path.rpartition("/")[2]
        if endpoint == "openid-configuration":
            endpoints = {
                "authorization": "auth",
                "token": "token",
                "device_authorization": "device",
            }
            return 200, {f"{k}_endpoint": f"{self.url}/{v}" for k, v in endpoints.items()} | {
                "issuer": self.url
            }
        if endpoint == "auth":
            assert parameters["code_challenge_method"] == "S256"
            self.nonce = parameters.get("nonce")
            query = urlencode({"code": "c", "state": parameters["state"]})
            redirect_url = f"{parameters['redirect_uri']}?{query}"
            return (
                (200, f"POST {redirect_url}")
                if parameters.get("response_mode") == "form_post"
                else (302, redirect_url)
            )
        if endpoint == "device":
            self.scope = parameters["scope"]
            return 200, {
                "user_code": "ABCD",
                "device_code": "d",
                "interval": 0,
                "expires_in": 60,
                "message": "Enter ABCD",
            }
        if endpoint == "check":
            return (
                (200, {"email": ADDRESS}) if parameters["token"] in self.valid_tokens else (401, {})
            )
        scope = (
            {"scope": parameters.get("scope", self.scope)}
            if parameters.get("scope", self.scope)
            else {}
        )
        self.grants.append(parameters["grant_type"].rpartition(":")[2])
        return (
            (400, {"error": "invalid_grant"})
            if self.is_revoked
            else (200, self.issue_tokens() | scope)
        )

    def issue_tokens(self):
        access, refresh, now = secrets.token_hex(), secrets.token_hex(), int(time.time())
        self.valid_tokens.add(access)
        self.issued_tokens += [access, refresh]
        claims = {
            "iss": self.url,
            "aud": "client",
            "sub": "1",
            "iat": now,
            "exp": now + 999,
            "nonce": self.nonce,
        }
        return {
            "access_token": access,
            "refresh_token": refresh,
            "token_type": "Bearer",
            "expires_in": 3600,
            "client_info": encode_claims({"uid": "1", "utid": "2"}),
            "id_token": f"e30.{encode_claims(claims | {'preferred_username': ADDRESS})}.",
        }


@pytest.fixture
def provider(dovecot_factory, tmp_path, stub_installation):
    authority = Authority()
    with run_http_server(authority) as introspection_url:
        server = Dovecot(extra="auth_mechanisms = plain xoauth2")
        (server.root / "oauth2.conf").write_text(
            f"tokeninfo_url = {introspection_url}/check?token=\n"
        )
        with (server.root / "dovecot.conf").open("a") as config:
            config.write(
                "passdb {\ndriver = oauth2\nmechanisms = xoauth2\n"
                f"args = {server.root}/oauth2.conf\n}}\n"
            )
        server.user = ADDRESS
        with server, run_http_server(authority, server.root / "server.pem") as url:
            authority.url = f"{url}/tenant"
            (tmp_path / "visit.py").write_text(BROWSER_SCRIPT)
            stub_installation.environment |= {
                "REQUESTS_CA_BUNDLE": str(server.ca_file),
                "no_proxy": "127.0.0.1,localhost",
                "BROWSER": f"{sys.executable} {tmp_path / 'visit.py'} %s &",
            }
            proxy = Proxy(server)
            yield SimpleNamespace(authority=authority, user=ImapUser(server), proxy=proxy)
            proxy.close()


@pytest.mark.parametrize(
    ("flags", "expected_grant"),
    [
        (["--auth", "microsoft"], "authorization_code"),
        (["--auth", "microsoft", "--device-code"], "device_code"),
        (["--auth", "google", "--client-secret", "public"], "authorization_code"),
    ],
)
def test_expired_token_is_refreshed_and_revoked_token_requires_a_login(
    stub_installation, provider, flags, expected_grant
):
    authority, user, proxy = provider.authority, provider.user, provider.proxy
    server_flags = [
        "--host",
        "127.0.0.1",
        "--port",
        proxy.port,
        "--security",
        "none",
        "--oauth-url",
        authority.url,
    ]
    setup_result = stub_installation.run_command(
        "setup", "--address", ADDRESS, "--client-id", "client", *server_flags, *flags
    )
    assert authority.grants == [expected_grant]
    with stub_installation.run_daemon():
        wait_until(lambda: proxy.find_commands("^IDLE"))
        authority.valid_tokens.clear()
        proxy.drop_connections()
        spam_message = user.append_message(create_spam())
        wait_until(lambda: user.find_mailboxes(spam_message) == ["Junk"])
        assert authority.grants[1:] == ["refresh_token"]

        authority.is_revoked = True
        authority.valid_tokens.clear()
        proxy.drop_connections()
        wait_until(lambda: "must log in again" in stub_installation.read_log())
        attempts = len(authority.grants), proxy.connection_count
        time.sleep(2)
        assert (len(authority.grants), proxy.connection_count) == attempts
        assert "must log in again" in stub_installation.run_command("status", status=1).stdout

        authority.is_revoked = False
        stub_installation.run_command("setup", "--address", ADDRESS, *flags)
        spam_message = user.append_message(create_spam())
        wait_until(lambda: user.find_mailboxes(spam_message) == ["Junk"])
    visible_text = (
        stub_installation.read_log()
        + setup_result.stdout
        + setup_result.stderr
        + stub_installation.paths.config_file.read_text()
    )
    assert not [token for token in authority.issued_tokens if token in visible_text]
    assert next(stub_installation.directory.glob("token-*.json")).stat().st_mode & 0o077 == 0


@pytest.mark.parametrize(
    "flags", [["microsoft", "--device-code"], ["google", "--client-secret", "x"]]
)
def test_token_file_is_encrypted_once_a_keyring_is_available(
    stub_installation, provider, tmp_path, flags
):
    authority, environment = provider.authority, stub_installation.environment
    server_flags = ["--host", "127.0.0.1", "--port", provider.proxy.port, "--security", "none"]
    oauth_flags = ["--client-id", "client", "--oauth-url", authority.url, "--auth", *flags]
    stub_installation.run_command("setup", "--address", ADDRESS, *server_flags, *oauth_flags)
    (path,) = stub_installation.directory.glob("token-*.json")
    assert any(token in path.read_text() for token in authority.issued_tokens)
    environment["PYTHON_KEYRING_BACKEND"] = "tests.support.file_keyring.FileKeyring"
    environment["TEST_KEYRING"] = str(tmp_path)
    for _ in range(2):
        stub_installation.run_command("run", "--once")
        assert not any(token in path.read_text() for token in authority.issued_tokens)
        authority.valid_tokens.clear()
    assert authority.grants[1:] == ["refresh_token"]
    environment["PYTHON_KEYRING_BACKEND"] = "keyring.backends.fail.Keyring"
    assert "locked" in stub_installation.run_command("run", "--once", status=1).stderr
