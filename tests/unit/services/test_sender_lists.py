from concurrent.futures import ThreadPoolExecutor

import pytest

from junkward.config.loading import load_settings
from junkward.config.writing import edit_config
from junkward.domain.contributions import Contributions
from junkward.domain.history import create_import_entry
from junkward.domain.sender_lists import SenderList, parse_entry
from junkward.domain.signals import get_signal_token
from junkward.services.sender_lists import add_entries, get_sender_entry, remove_entries
from junkward.util.errors import UsageError

ALLOW, BLOCK = SenderList
CONFIG = """\
# Top comment
allow = [
    "Friend@example.org",  # from school
]

# The first account
[[account]]
name = "home"  # its name
user = "me@example.org"
host = "imap.example.org"

# The second account
[[account]]
name = "work"
user = "me@work.example"
host = "imap.work.example"
"""


@pytest.fixture
def path(tmp_path):
    (tmp_path / "config.toml").write_text(CONFIG)
    return tmp_path / "config.toml"


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (" Pat@Example.ORG, ", "pat@example.org"),
        ('"Doe, Pat" <pat@example.org>', "pat@example.org"),
        ("mailto:pat@example.org", "pat@example.org"),
        ("@example.org", "example.org"),
        ("*@example.org", "example.org"),
        ("*.example.org", "example.org"),
        ("*.example", ".example"),
        ("bücher.example", "xn--bcher-kva.example"),
        ("list:Talk <talk.lists.example>", "list:talk.lists.example"),
    ],
)
def test_entry_is_accepted_as_typed_or_pasted(text, expected):
    assert parse_entry(text) == expected


@pytest.mark.parametrize("text", ["", "com", "@", "a@b.test c@d.test", "https://a.test/", "*"])
def test_invalid_entry_adds_none(path, text):
    with pytest.raises(UsageError, match="is no entry"):
        add_entries(path, BLOCK, ["valid.example", text])
    assert path.read_text() == CONFIG


def test_edits_keep_every_comment_and_each_entry_in_its_scope(path):
    add_entries(path, ALLOW, ["friend@example.org", "shop.example"])
    add_entries(path, BLOCK, ["ads.example"], "home")
    add_entries(path, BLOCK, ["shop.example"])
    settings = load_settings(path)
    assert (settings.allow, settings.block) == (("Friend@example.org",), ("shop.example",))
    assert [account.block for account in settings.accounts] == [("ads.example",), ()]
    with pytest.raises(UsageError, match="allowed for every account"):
        add_entries(path, BLOCK, ["friend@example.org"], "work")
    remove_entries(path, BLOCK, ["@ADS.example"])
    with pytest.raises(UsageError, match="is not on the block list"):
        remove_entries(path, BLOCK, ["ads.example"])
    assert set(CONFIG.splitlines()) <= set(path.read_text().splitlines())
    assert path.read_text().count("account\n[[account]]\n") == 2
    with edit_config(path) as (document, _):
        document.remove_account("home")
    assert '\n\n# The second account\n[[account]]\nname = "work"' in path.read_text()


@pytest.mark.parametrize(
    "text",
    [
        "",
        "# A comment",
        'caution = "bold"',
        '# First\n[[account]]\nname = "a"\nuser = "a@gmail.com"',
        '\ufeff[[account]]\r\nname = "a"\r\nuser = "a@gmail.com"\r\n# Last\r\n',
        'account = [{ name = "a", user = "a@gmail.com" }]\n',
    ],
)
def test_list_is_created_in_any_layout(path, text):
    path.write_bytes(text.encode())
    account_names = [account.name for account in load_settings(path).accounts]
    for account_name in (None, *account_names):
        add_entries(path, BLOCK, ["a.example", "b.example"], account_name)
    settings = load_settings(path)
    assert {owner.block for owner in (settings, *settings.accounts)} == {("a.example", "b.example")}
    assert (b"\r\n" in path.read_bytes()) == ("\r\n" in text)


def test_read_only_config_is_not_replaced(path):
    path.chmod(0o444)
    with pytest.raises(UsageError, match="read-only"):
        add_entries(path, BLOCK, ["a.example"])


@pytest.mark.parametrize("entry", ["me@example.org", "example.org", "gmail.com", "co.uk", ".com"])
def test_broad_block_gets_a_warning(path, entry):
    assert add_entries(path, BLOCK, [entry])[-1].startswith("Take care")


def test_concurrent_edits_lose_no_entry(path):
    entries = [f"sender{number}.example" for number in range(8)]
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda entry: add_entries(path, BLOCK, [entry]), entries))
    assert sorted(load_settings(path).block) == entries


def test_id_of_a_forgery_does_not_block_the_real_sender(path):
    settings = load_settings(path)
    terms = Contributions(0, 0, 0, [get_signal_token("forged_sender")], [5.0]).to_bytes()
    entry = create_import_entry("home", "INBOX", 1, 0)
    forgery = entry._replace(sender_address="alerts@bank.example", contributions=terms)
    assert get_sender_entry(forgery, settings, will_block=False) == "alerts@bank.example"
    for refused in (forgery, entry._replace(sender_address="me@example.org")):
        with pytest.raises(UsageError, match="may have forged"):
            get_sender_entry(refused, settings, will_block=True)
