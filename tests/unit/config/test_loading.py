from pathlib import Path

import pytest

from junkward.config.credentials import read_password
from junkward.config.loading import ConfigError, load_settings, parse_settings
from junkward.config.settings import Account
from junkward.config.system_keyring import CredentialError
from junkward.config.writing import save_account

ACCOUNT = '[[account]]\nname = "home"\nuser = "me@example.org"\nhost = "imap.example.org"\n'


def get_error_text(text):
    with pytest.raises(ConfigError) as error:
        parse_settings(text, Path("config.toml"))
    return str(error.value)


def test_known_provider_gets_its_preset_and_the_defaults():
    (account,) = parse_settings(
        '[[account]]\nname = "g"\nuser = "me@gmail.com"', Path("c")
    ).accounts
    assert (account.host, account.port, account.security, account.mode) == (
        "imap.gmail.com",
        993,
        "tls",
        "move",
    )


def test_all_issues_are_reported_together_with_suggestions():
    lines = get_error_text(
        f'cauton = "bold"\n{ACCOUNT}mode = "mvoe"\nport = "993"\npassword = "hunter2"\n{ACCOUNT}'
    ).splitlines()
    assert len(lines) == 5
    assert all(line.startswith("config.toml: ") for line in lines)
    assert lines[0].endswith("Did you mean caution?")
    assert lines[1].endswith("Did you mean move?")
    assert "hunter2" not in str(lines)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (ACCOUNT + 'security = "none"', "only for localhost"),
        (ACCOUNT + "poll_seconds = 0", "from 0.1 to"),
        (ACCOUNT + "port = true", "an integer"),
        (ACCOUNT + 'caution = "bold"', "above the first [[account]]"),
        (ACCOUNT + 'allow = "a@b.example"', "must be a list"),
        (ACCOUNT + 'ca_file = "nowhere.pem"', "does not exist"),
        (ACCOUNT + 'junk_folder = "a\\r\\nA1 DELETE INBOX"', "control character"),
        (ACCOUNT.replace("[[account]]", "[account]"), "double brackets"),
        (ACCOUNT.replace('org"\n', 'org:993"\n'), "any port as port"),
        (ACCOUNT.replace('"home"', "“home”"), "straight quotes"),
        ("a = " + "[" * 5000, "not valid TOML"),
    ],
)
def test_issue_names_its_remediation(text, expected):
    assert expected in get_error_text(text)


def test_bom_and_crlf_do_not_change_the_settings(tmp_path):
    path = tmp_path / "config.toml"
    path.write_bytes(ACCOUNT.replace("\n", "\r\n").encode("utf-8-sig"))
    assert load_settings(path) == parse_settings(ACCOUNT, path)


def test_saving_preserves_comments_and_formatting(tmp_path):
    path = tmp_path / "config.toml"
    path.write_text(f"# mine\n{ACCOUNT}poll_seconds = 60  # often\n")
    save_account(path, {"name": "home", "mode": "watch"})
    save_account(path, {"name": "work", "user": "me@gmail.com"})
    assert path.read_text().startswith(f"# mine\n{ACCOUNT}poll_seconds = 60  # often\n")
    assert [account.mode for account in load_settings(path).accounts] == ["watch", "move"]


def test_password_command_returns_its_first_line_and_leaks_no_output():
    assert (
        read_password(Account(name="a", user="b", password_command="printf 'p w \\r\\nurl'"))
        == "p w "
    )
    with pytest.raises(CredentialError, match="status 3") as error:
        read_password(
            Account(name="a", user="b", password_command="echo hunter2; echo hunter2 >&2; exit 3")
        )
    assert "hunter2" not in str(error.value)
