"""Every setting of release 0.1.0, with its documented values."""

from pathlib import Path

import pytest

from junkward.config.loading import parse_settings

MINIMAL_ACCOUNT = '[[account]]\nname = "home"\nuser = "me@example.org"\nhost = "imap.example.org"\n'
GENERAL_SETTINGS = [
    # key, attribute, default, TOML value, parsed value
    ("caution", "threshold_preset", "normal", '"cautious"', "cautious"),
    ("caution", "threshold_preset", "normal", '"bold"', "bold"),
    ("digest", "digest_frequency", "weekly", '"daily"', "daily"),
    ("digest", "digest_frequency", "weekly", '"off"', "off"),
    ("history_days", "history_days", 90, "7", 7),
    ("allow", "allow", (), '["a.example", "list:b.example"]', ("a.example", "list:b.example")),
    ("block", "block", (), '["ads@a.example"]', ("ads@a.example",)),
]
ACCOUNT_SETTINGS = [
    ("port", "port", 993, "1993", 1993),
    ("security", "security", "tls", '"starttls"', "starttls"),
    ("ca_file", "ca_file", None, f"'{__file__}'", Path(__file__)),
    ("password_command", "password_command", "", '"pass show mail"', "pass show mail"),
    ("password_file", "password_file", None, '"secret"', Path("/config/secret")),
    ("auth", "auth", "password", '"microsoft"\nclient_id = "id"', "microsoft"),
    ("auth", "auth", "password", '"google"\nclient_id = "id"', "google"),
    ("client_id", "client_id", "", '"id"', "id"),
    ("client_secret", "client_secret", "", '"public"', "public"),
    ("oauth_url", "oauth_url", "", '"https://login.example"', "https://login.example"),
    ("mode", "mode", "move", '"flag"', "flag"),
    ("mode", "mode", "move", '"watch"', "watch"),
    ("junk_folder", "junk_mailbox", "", '"Spam"', "Spam"),
    ("watch_folders", "watched_mailboxes", (), '["Lists"]', ("Lists",)),
    ("poll_seconds", "poll_seconds", 300, "0.5", 0.5),
    ("addresses", "addresses", (), '["alias@example.org"]', ("alias@example.org",)),
    ("spam_address", "spam_address", "", '"s@example.org"', "s@example.org"),
    ("ham_address", "ham_address", "", '"h@example.org"', "h@example.org"),
    ("rescue_from_junk", "restore_from_junk", False, "true", True),
    ("own_model", "has_own_model", False, "true", True),
    ("allow", "allow", (), '["a.example"]', ("a.example",)),
    ("block", "block", (), '["b.example"]', ("b.example",)),
]
COLUMNS = ("key", "attribute", "default", "value", "expected")


def parse_config(text):
    return parse_settings(text, Path("/config/config.toml"))


@pytest.mark.parametrize(COLUMNS, GENERAL_SETTINGS)
def test_general_setting_is_parsed(key, attribute, default, value, expected):
    assert getattr(parse_config(""), attribute) == default
    assert getattr(parse_config(f"{key} = {value}"), attribute) == expected


@pytest.mark.parametrize(COLUMNS, ACCOUNT_SETTINGS)
def test_account_setting_is_parsed(key, attribute, default, value, expected):
    assert getattr(parse_config(MINIMAL_ACCOUNT).accounts[0], attribute) == default
    (account,) = parse_config(f"{MINIMAL_ACCOUNT}{key} = {value}").accounts
    assert getattr(account, attribute) == expected


def test_unencrypted_loopback_account_defaults_to_port_143():
    text = MINIMAL_ACCOUNT.replace("imap.example.org", "127.0.0.1") + 'security = "none"'
    (account,) = parse_config(text).accounts
    assert (account.name, account.user, account.port) == ("home", "me@example.org", 143)
