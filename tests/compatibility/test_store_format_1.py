"""Stores and model files written by release 0.1.0.

format_1/store.sql and its model file hold synthetic mail. expected.json has what release 0.1.0
printed for them, and the content of the server at that time.
"""

import json
import os
import shutil
import signal
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path
from uuid import uuid4

import numpy as np
import pytest

from junkward.classifier.features.versions import mark_stable_tokens
from junkward.domain.labels import LabelSource
from junkward.filtering.extraction import extract_features
from junkward.filtering.refit import refit_model
from junkward.filtering.trainer import Trainer
from junkward.mail.fingerprint import compute_fingerprint
from junkward.mail.mime import Message
from junkward.storage.database import Database
from junkward.storage.errors import StoreError
from junkward.storage.migrations import runner
from junkward.util.durations import DAY
from junkward.util.locks import acquire_daemon_lock
from tests.support.imap_user import ImapUser
from tests.support.messages import write_messages
from tests.support.senders import classify_message, train_model

FIXTURES = Path(__file__).with_name("format_1")
EXPECTED = json.loads((FIXTURES / "expected.json").read_text("utf-8"))
SINGLE_EXAMPLE_MESSAGE = (
    b"From: Sales <a@shop.example>\nSubject: Cheap pills\nMessage-ID: "
    b"<1@shop.example>\n\nKhuy\xe1\xba\xbfn m\xc3\xa3i http://shop.example/x"
)
NEW_TABLE_NAMES = {
    "models": "models",
    "lessons": "training_examples",
    "spellings": "token_texts",
    "accounts": "accounts",
    "folders": "mailboxes",
    "messages": "messages",
    "places": "locations",
    "intents": "move_operations",
    "correspondence": "correspondence",
    "history": "history",
}
BACKUP_NAME = "junkward.db.format-1"


def execute_sql(path, query, parameters=()):
    with closing(sqlite3.connect(path)) as connection, connection:
        return connection.execute(query, parameters).fetchall()


def dump_store(path):
    with closing(sqlite3.connect(path)) as connection:
        return [*connection.iterdump(), *connection.execute("PRAGMA user_version")]


def load_store(installation, name):
    path = installation.directory / "junkward.db"
    with closing(sqlite3.connect(path)) as connection:
        connection.execute("PRAGMA journal_mode = WAL")
        connection.executescript((FIXTURES / name).read_text("utf-8"))
    return path


@pytest.fixture
def store_path(empty_installation):
    shutil.copy(FIXTURES / "model-shared.npz", empty_installation.directory)
    return load_store(empty_installation, "store.sql")


def test_stored_hashes_and_fingerprints_match_those_computed_today(empty_installation):
    load_store(empty_installation, "single_example.sql")
    with empty_installation.open_model() as model:
        (stored,) = model.examples.iterate_added_examples()
    current = extract_features([SINGLE_EXAMPLE_MESSAGE], for_training=True)
    assert stored.fingerprint == current.fingerprints[0]
    stored_tokens, current_tokens = stored.tokens, current.token_sets[0]
    assert (
        stored_tokens[mark_stable_tokens(stored_tokens)].tolist()
        == current_tokens[mark_stable_tokens(current_tokens)].tolist()
    )
    entry = empty_installation.run_json("log")[-1]
    assert (entry["subject"], entry["action"]) == ("Cheap pills", "learnt spam")


def test_migration_keeps_every_row(empty_installation, store_path):
    def count_rows(tables):
        return [execute_sql(store_path, f"SELECT count(*) FROM {name}")[0][0] for name in tables]

    old_counts = count_rows(NEW_TABLE_NAMES)
    assert empty_installation.count_examples() == (10, 14)
    assert count_rows(NEW_TABLE_NAMES.values()) == old_counts
    assert all(old_counts)


def test_migration_gives_each_message_its_state(empty_installation, store_path):
    Database(empty_installation.directory).close()
    query = "SELECT state, kind, label_is_spam, label_source FROM messages"
    assert sorted(execute_sql(store_path, query), key=str) == [
        ("junk", "normal", None, None),
        *[("junk_held", "normal", 0, "discovery")] * 3,
        ("restored", "normal", 0, "move"),
        *[("retained", "normal", None, None)] * 2,
        ("retained", "self_authored", None, None),
    ]


@pytest.mark.parametrize(
    ("assignments", "expected_state", "expected_kind", "expected_jobs"),
    [
        ("side = ''", "new", "normal", []),
        ("task = 'judge'", "pending_classification", "normal", []),
        ("side = 'junk', task = 'review'", "pending_review", "normal", []),
        ("side = 'junk', rescued = 1, taught = 'ham by hand'", "pending_restore", "normal", []),
        ("side = 'junk', rescued = 1, taught = 'spam found'", "junk", "normal", []),
        ("exempt = 1, subject = ''", "retained", "digest", []),
        ("exempt = 1, task = 'forward'", "retained", "training_forward", [("process_forward", "")]),
        (
            "owes_lesson = 1, owed_keyword = '$junk'",
            "retained",
            "normal",
            [("set_keyword", "$junk"), ("train", "")],
        ),
    ],
)
def test_migration_converts_flag_columns(
    empty_installation, store_path, assignments, expected_state, expected_kind, expected_jobs
):
    ((message_id,),) = execute_sql(store_path, "SELECT message FROM history WHERE subject = 'kept'")
    execute_sql(store_path, f"UPDATE messages SET {assignments} WHERE id = ?", [message_id])
    Database(empty_installation.directory).close()
    states = execute_sql(store_path, "SELECT state, kind FROM messages WHERE id = ?", [message_id])
    assert states == [(expected_state, expected_kind)]
    query = "SELECT kind, argument FROM jobs WHERE message_id = ? ORDER BY kind"
    assert execute_sql(store_path, query, [message_id]) == expected_jobs


@pytest.mark.parametrize(
    ("sent", "copy", "expected"),
    [
        (0, 0, ("pending", 0)),
        (1, 0, ("copy_sent", 0)),
        (1, 7, ("copied", 7)),
        (1, -1, ("cancelled", 0)),
    ],
)
def test_migration_converts_move_status(empty_installation, store_path, sent, copy, expected):
    execute_sql(store_path, "UPDATE intents SET sent = ?, copy = ?", [sent, copy])
    Database(empty_installation.directory).close()
    query = "SELECT status, copy_location_id FROM move_operations"
    assert execute_sql(store_path, query) == [expected]


def test_migration_reuses_no_id_of_a_deleted_row(empty_installation, store_path):
    execute_sql(store_path, "UPDATE sqlite_sequence SET seq = 900")
    Database(empty_installation.directory).close()
    sequences = sorted(execute_sql(store_path, "SELECT name, seq FROM sqlite_sequence"))
    assert sequences == [(name, 900) for name in ("accounts", "locations", "mailboxes", "messages")]


def test_migrated_schema_equals_a_new_one(empty_installation, store_path, tmp_path):
    for directory in (empty_installation.directory, tmp_path / "new"):
        Database(directory).close()
    query = "SELECT name, sql FROM sqlite_master ORDER BY name"
    assert execute_sql(store_path, query) == execute_sql(tmp_path / "new/junkward.db", query)


def test_history_is_unchanged(empty_installation, store_path):
    def assert_same_values(actual_items, expected_items):
        for actual, expected in zip(actual_items, expected_items, strict=True):
            assert {key: actual[key] for key in expected} == expected

    entries = empty_installation.run_json("log")
    assert_same_values(entries, EXPECTED["log"])
    assert [(entry["disposition"], entry["reason"]) for entry in entries] == [
        ("keep", "score"),
        ("junk", "score"),
        ("junk", "score"),
        ("keep", "user_move"),
        ("junk", "block_list"),
    ]
    assert_same_values(
        empty_installation.run_json("explain", entries[1]["id"]), EXPECTED["explain"]
    )


def test_model_file_keeps_its_weights_until_it_is_refitted(
    empty_installation, store_path, tmp_path
):
    raws = [item["raw"].encode() for item in EXPECTED["probes"]]
    expected = [item["score"] >= 0.5 for item in EXPECTED["probes"]]
    with empty_installation.open_model() as model, np.load(FIXTURES / "model-shared.npz") as arrays:
        assert model.get_scorer().model.weights.tolist() == arrays["weights"].tolist()
        assert model.get_scorer().is_ready
        assert Trainer(model).is_fit_due()
        scores = model.get_scorer().score_messages(extract_features(raws)).scores
    assert [score >= 0.5 for score in scores] == expected
    results = empty_installation.run_json("classify", write_messages(tmp_path / "probes", raws))
    assert [result["score"] >= 0.5 for result in results] == expected
    with empty_installation.open_model() as model:
        assert not Trainer(model).is_fit_due()


def test_pending_move_and_hold_continue_on_the_server(
    empty_installation, store_path, dovecot_factory
):
    user, raw_by_subject = ImapUser(dovecot_factory()), {}
    execute_sql(store_path, "UPDATE accounts SET login = ?", [f"{user.name} at 127.0.0.1"])
    for name, uidnext in execute_sql(store_path, "SELECT name, uidnext FROM folders"):
        messages = {item["uid"]: item for item in EXPECTED["mailboxes"][name]}
        for uid in range(1, uidnext):
            item = messages.get(uid, {"raw": "Subject: gap\r\n\r\n", "flags": []})
            raw = user.append_message(item["raw"].encode(), name, item["flags"])
            raw_by_subject[item["raw"].partition("Subject: ")[2].split()[0]] = raw
            if uid not in messages:
                user.expunge_uid(name, uid)
        uidvalidity = user.imap.select_folder(name)[b"UIDVALIDITY"]
        execute_sql(
            store_path, "UPDATE folders SET uidvalidity = ? WHERE name = ?", [uidvalidity, name]
        )

    installation = empty_installation.add_account(user).sync_accounts()

    pending, restored, held = (raw_by_subject[name] for name in ("pending", "restored", "held0"))
    assert user.find_mailboxes(pending, restored) == ["Junk", "INBOX"]
    assert installation.run_json("status", status=1)[0]["accounts"][0]["held"] == 3
    assert installation.count_examples() == (10, 14)
    with installation.open_model() as model:
        examples = model.examples.iterate_added_examples()
        versions = {item.fingerprint: item.feature_version for item in examples}
    on_server = {compute_fingerprint(Message(raw)) for raw in raw_by_subject.values()}
    assert {versions[key] for key in on_server & versions.keys()} == {2}
    assert installation.get_label(restored) == "explicit ham"
    installation.run_command("held", "--learn")
    assert installation.get_label(held) == "explicit spam"


def test_backup_is_private_complete_and_erased_by_forget_all(empty_installation, store_path):
    original, backup_path = dump_store(store_path), store_path.with_name(BACKUP_NAME)
    empty_installation.run_command("log")
    assert dump_store(backup_path) == original
    assert backup_path.stat().st_mode & 0o077 == 0
    empty_installation.run_command("forget", "--all", "--yes")
    assert not list(empty_installation.directory.glob(f"{BACKUP_NAME}*"))


def test_backup_expires_without_an_account(empty_installation, store_path):
    assert BACKUP_NAME in empty_installation.run_command("log").stderr
    os.utime(store_path.with_name(BACKUP_NAME), (0, 0))
    empty_installation.run_command("log")
    assert not store_path.with_name(BACKUP_NAME).exists()


def test_backup_expires(empty_installation, store_path, imap_user, shift_clock):
    installation = empty_installation.add_account(imap_user).sync_accounts()
    assert store_path.with_name(BACKUP_NAME).exists()
    shift_clock(15 * DAY)
    installation.sync_accounts()
    assert not store_path.with_name(BACKUP_NAME).exists()


def test_failed_migration_changes_nothing(empty_installation, store_path, monkeypatch):
    original, migrate_store = dump_store(store_path), runner.MIGRATIONS[1]

    def migrate_and_fail(connection):
        migrate_store(connection)
        connection.execute("NOT SQL")

    with monkeypatch.context() as patch, pytest.raises(sqlite3.OperationalError):
        patch.setitem(runner.MIGRATIONS, 1, migrate_and_fail)
        Database(empty_installation.directory)
    assert dump_store(store_path) == original
    assert empty_installation.count_examples() == (10, 14)


@pytest.mark.parametrize(
    "statement", ["ALTER TABLE places", "INSERT INTO locations", "DROP TABLE old_history", "VACUUM"]
)
def test_migration_survives_a_kill(empty_installation, store_path, statement):
    script = f"""
import os, pathlib, sqlite3
from junkward.storage.migrations.runner import upgrade_store
path = pathlib.Path({str(store_path)!r})
connection = sqlite3.connect(path, isolation_level=None)
connection.set_trace_callback(lambda sql: sql.startswith({statement!r}) and os.kill(os.getpid(), 9))
upgrade_store(connection, path)
"""
    original = dump_store(store_path)
    assert subprocess.run([sys.executable, "-c", script]).returncode == -signal.SIGKILL
    assert empty_installation.count_examples() == (10, 14)
    assert execute_sql(store_path, "SELECT count(*) FROM locations") == [(8,)]
    assert dump_store(store_path.with_name(BACKUP_NAME)) == original


def test_foreign_key_violation_aborts_the_migration(empty_installation, store_path):
    execute_sql(
        store_path, "UPDATE places SET message = 999 WHERE id = (SELECT min(id) FROM places)"
    )
    original = dump_store(store_path)
    with pytest.raises(StoreError, match=r"locations refers to a missing row.*junkward repair"):
        Database(empty_installation.directory)
    assert dump_store(store_path) == original
    assert "Recovered 24 training examples" in empty_installation.run_command("repair").stdout
    assert empty_installation.count_examples() == (10, 14)


def test_store_is_not_migrated_while_an_older_daemon_runs(empty_installation, store_path):
    original = dump_store(store_path)
    with acquire_daemon_lock(empty_installation.directory):
        error = empty_installation.run_command("status", status=1).stderr
    assert "an older junkward is running" in error
    assert dump_store(store_path) == original


def test_concurrent_commands_migrate_once(empty_installation, store_path):
    command, environment = [*empty_installation.command, "log"], empty_installation.environment
    processes = [
        subprocess.Popen(command, env=environment, stdout=subprocess.DEVNULL) for _ in range(3)
    ]
    assert [process.wait(30) for process in processes] == [0, 0, 0]
    assert dump_store(store_path.with_name(BACKUP_NAME))[-1] == (1,)


def test_store_of_a_newer_format_is_not_changed(empty_installation, store_path):
    execute_sql(store_path, f"PRAGMA user_version = {runner.FORMAT_VERSION + 1}")
    original = dump_store(store_path)
    assert "newer junkward" in empty_installation.run_command("status", status=1).stderr
    assert dump_store(store_path) == original


def test_old_ham_and_new_spam_do_not_bias_the_model(empty_installation, store_path):
    def create_message(text):
        headers = "Authentication-Results: mx.example.org; spf=pass smtp.mailfrom=work.example"
        headers += f"\r\nFrom: Work <team@work.example>\r\nMessage-ID: <{uuid4()}@work.example>"
        return f"{headers}\r\n\r\n{text}".encode()

    with empty_installation.open_model() as model:
        spam = [create_message("trung thuong lon nhan qua ngay hom nay") for _ in range(30)]
        train_model(model, spam, is_spam=True, source=LabelSource.BULK)
        refit_model(model, only_if_due=False)
        scorer = model.get_scorer()
    assert scorer.example_counts == (40, 14)
    assert mark_stable_tokens(scorer.model.vocabulary.tokens).all()
    probes = [create_message("lunch friday meeting notes agenda thanks"), spam[0]]
    with empty_installation.open_model() as model:
        assert [classify_message(model, raw)[0] for raw in probes] == ["keep", "junk"]


def test_training_on_the_same_file_again_updates_its_features(empty_installation, tmp_path):
    def get_example():
        with empty_installation.open_model() as model:
            (example,) = model.examples.iterate_added_examples()
        return example

    execute_sql(
        load_store(empty_installation, "single_example.sql"),
        "UPDATE lessons SET origin = 'by hand'",
    )
    old = get_example()
    empty_installation.run_command(
        "train", "--spam", write_messages(tmp_path / "spam", [SINGLE_EXAMPLE_MESSAGE])
    )
    new = get_example()
    assert (old.feature_version, new.feature_version) == (1, 2)
    assert (new.label, new.label_revision) == (old.label, old.label_revision)
