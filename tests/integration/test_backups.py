"""`backup` and `restore`."""

import json
import sqlite3
import zipfile
from contextlib import closing

import pytest

from junkward.services import backups
from junkward.util.errors import JunkwardError
from tests.support.installation import Installation
from tests.support.messages import create_spam


def read_members(path):
    with zipfile.ZipFile(path) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def write_members(path, members):
    with zipfile.ZipFile(path, "w") as archive:
        for name, content in members.items():
            archive.writestr(name, content)


def test_backup_moves_a_running_installation_to_a_new_machine(
    trained_installation, imap_user, samples, tmp_path
):
    old, path = trained_installation, tmp_path / "backup.zip"
    old.add_account(imap_user, client_secret="client-secret-value").sync_accounts()
    caught = imap_user.append_message(samples.create_spam())
    with old.sync_accounts().run_daemon():
        old.run_command("backup", path)
        assert "is running" in old.run_command("restore", path, "--yes", status=1).stderr
    content = b"".join(read_members(path).values())
    assert imap_user.server.password.encode() not in content
    assert b"client-secret-value" not in content
    assert path.stat().st_mode & 0o077 == 0

    new = Installation(tmp_path / "new")
    new.run_command("restore", path, status=2)
    assert "setup --name home" in new.run_command("restore", path, "--yes").stdout
    assert new.run_json("log") == old.run_json("log")
    new.run_command("setup", "--name", "home", "--password-stdin", input=imap_user.server.password)
    imap_user.move_message(caught, "INBOX")
    arrived = imap_user.append_message(samples.create_spam())
    new.sync_accounts()
    assert imap_user.find_mailboxes(caught, arrived) == ["INBOX", "Junk"]
    assert new.get_label(caught) == "explicit ham"


@pytest.mark.parametrize("is_store_damaged", [False, True])
def test_restore_keeps_what_it_replaces(
    trained_installation, empty_installation, tmp_path, is_store_damaged
):
    paths, expected_counts = empty_installation.paths, trained_installation.count_examples()
    backups.create_backup(trained_installation.paths, tmp_path / "backup")
    paths.config_file.write_text("not valid = [")
    if is_store_damaged:
        (paths.state_directory / "junkward.db").write_bytes(b"damaged" * 1000)
    with backups.open_backup(paths, tmp_path / "backup") as backup:
        assert backups.restore_backup(paths, backup).exists()
    assert empty_installation.count_examples() == expected_counts
    with empty_installation.open_model() as model:
        assert model.get_scorer().model.is_fitted
    replaced = read_members(*paths.state_directory.glob("before-restore-*.zip"))
    assert replaced["config.toml"] == b"not valid = ["


def test_damaged_or_newer_backup_changes_nothing(trained_installation, tmp_path):
    paths, path = trained_installation.paths, tmp_path / "backup"
    backups.create_backup(paths, path)
    intact, members = path.read_bytes(), read_members(path)
    (tmp_path / "newer.db").write_bytes(store := members["junkward.db"])
    with closing(sqlite3.connect(tmp_path / "newer.db")) as connection:
        connection.execute("PRAGMA user_version = 99")
    middle = len(intact) // 2
    cases = [
        (b"", "damaged"),
        (intact[:middle], "damaged"),
        (intact[:middle] + bytes([intact[middle] ^ 1]) + intact[middle + 1 :], "damaged"),
        ({"junkward.db": store[: len(store) // 2]}, "damaged"),
        ({"junkward.db": b""}, "damaged"),
        ({"config.toml": "account = ["}, "damaged"),
        ({"../model-escape.npz": ""}, "damaged"),
        ({"junkward-backup.json": json.dumps({"format": 2})}, "newer"),
        ({"junkward.db": (tmp_path / "newer.db").read_bytes()}, "newer"),
    ]
    files = {item: item.read_bytes() for item in paths.state_directory.iterdir()}
    for change, expected in cases:
        if isinstance(change, bytes):
            path.write_bytes(change)
        else:
            write_members(path, members | change)
        with pytest.raises(JunkwardError, match=expected), backups.open_backup(paths, path):
            pass
    assert {item: item.read_bytes() for item in paths.state_directory.iterdir()} == files


def test_backup_overwrites_only_a_backup(trained_installation, tmp_path):
    (tmp_path / "notes").write_text("Notes")
    for _ in range(2):
        backups.create_backup(trained_installation.paths, tmp_path / "backup")
    with pytest.raises(JunkwardError, match="is no junkward backup"):
        backups.create_backup(trained_installation.paths, tmp_path / "notes")
    assert (tmp_path / "notes").read_text() == "Notes"


def test_restore_does_not_filter_again_what_the_replaced_state_kept(
    synced_installation, imap_user, tmp_path
):
    synced_installation.run_command("backup", tmp_path / "backup")
    allowed = imap_user.append_message(create_spam(From="a@firm.example"))
    synced_installation.update_settings(allow=["firm.example"]).sync_accounts()
    arrived = imap_user.append_message(create_spam())
    for _ in range(2):
        synced_installation.run_command("restore", tmp_path / "backup", "--yes")
    synced_installation.sync_accounts()
    assert imap_user.find_mailboxes(allowed, arrived) == ["INBOX", "Junk"]
    assert len(list(synced_installation.directory.glob("before-restore-*"))) == 2
