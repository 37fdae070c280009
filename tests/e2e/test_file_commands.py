"""The commands that need no account."""

import csv
import math
import os
import resource
import subprocess

import pytest

from tests.support.hostile import PATTERNS, create_hostile_message
from tests.support.messages import write_messages
from tests.support.samples import INITIAL_EXAMPLE_COUNTS, TRAINING_SPAM

SPAM_COUNT, HAM_COUNT = INITIAL_EXAMPLE_COUNTS


@pytest.fixture
def messages(samples):
    """Spam, ham and spam. The ham has a body line that resembles an mbox separator."""
    ham = samples.create_ham(1) + b"\r\nFrom the office, with thanks\r\nRegards: us\r\n"
    return [samples.create_spam(1), ham, samples.create_spam(13)]


def create_mbox(messages, separator=b"From - Mon Jan 04 10:00:00 2027\r\n"):
    return b"".join(separator + raw + b"\r\n" for raw in messages)


def test_scores_are_equal_in_every_storage_format(
    trained_installation, messages, samples, tmp_path
):
    write_messages(tmp_path / "nested/a/b", messages)
    expected = trained_installation.run_json("classify", tmp_path / "nested")
    assert [result["verdict"] for result in expected] == ["spam", "ham", "spam"]
    assert expected[0]["source"] == str(tmp_path / "nested/a/b/00000.eml")
    write_messages(tmp_path / "maildir/cur", messages[:2])
    write_messages(tmp_path / "maildir/new", messages[2:])
    for ignored in ("tmp", ".Junk/cur"):
        write_messages(tmp_path / "maildir" / ignored, [samples.create_spam()])
    (tmp_path / "maildir/dovecot-uidlist").write_text("3 V1 N2")
    present = [b"X-Mozilla-Status: 0001\r\n" + raw for raw in messages]
    expunged = b"X-Mozilla-Status: 0009\r\n" + samples.create_spam()
    (tmp_path / "Inbox").write_bytes(create_mbox([*present, expunged]))
    takeout_separator = b"From 17812@xxx Mon Jan 04 10:00:00 +0000 2027\r\nX-Gmail-Labels: Spam\r\n"
    takeout = create_mbox(messages, takeout_separator)
    (tmp_path / "takeout.mbox").write_bytes(takeout.replace(b"\r\n", b"\n"))
    (tmp_path / "old-mac.mbox").write_bytes(takeout.replace(b"\r\n", b"\r"))
    plist = b'<?xml version="1.0"?>\n<plist><string>the office meeting, thanks</string></plist>'
    write_messages(tmp_path / "emlx", [b"%-10d\n%s%s" % (len(raw), raw, plist) for raw in messages])
    for name in ("maildir", "Inbox", "takeout.mbox", "old-mac.mbox", "emlx"):
        results = trained_installation.run_json("classify", tmp_path / name)
        assert [item["score"] for item in results] == [item["score"] for item in expected], name
    output = trained_installation.run_command(
        "classify", "-", input=create_mbox(messages).decode()
    ).stdout
    assert output.split()[::3] == ["spam", "ham", "spam"]
    assert trained_installation.count_examples() == INITIAL_EXAMPLE_COUNTS


def test_large_mbox_is_classified_in_order(trained_installation, messages, tmp_path):
    (tmp_path / "large").write_bytes(create_mbox(messages * 500))
    results = trained_installation.run_json("classify", tmp_path / "large")
    assert [result["verdict"] for result in results] == ["spam", "ham", "spam"] * 500
    assert results[-1]["source"] == f"{tmp_path}/large:1500"


def test_classify_applies_the_lists_without_an_account(trained_installation, samples, tmp_path):
    messages = [
        samples.create_ham(From="a@blocked.example"),
        samples.create_spam(From="a@allowed.example"),
    ]
    trained_installation.update_settings(allow=["allowed.example"], block=["blocked.example"])
    results = trained_installation.run_json("classify", write_messages(tmp_path / "mail", messages))
    assert [(item["verdict"], item["disposition"], item["reason"]) for item in results] == [
        ("ham", "junk", "block_list"),
        ("spam", "keep", "allow_list"),
    ]


def test_files_that_are_not_mail_are_named_and_skipped(empty_installation, samples, tmp_path):
    directory = write_messages(tmp_path / "mixed", [samples.create_spam()])
    skipped_files = {
        "photo.png": b"\x89PNG\r\n\x1a\n\0",
        "empty.eml": b"",
        "Inbox.msf": b"// <mdb>",
    }
    for name, content in (skipped_files | {"note.txt": b"Plain words."}).items():
        (directory / name).write_bytes(content)
    notices = empty_installation.run_command("train", "--spam", directory).stderr
    assert empty_installation.count_examples() == (2, 0)
    assert all(name in notices for name in skipped_files)
    assert notices.endswith("Skipped 3 files.\n")
    arguments = ["train", "--spam", directory, "--ham", tmp_path / "typo"]
    assert "does not exist" in empty_installation.run_command(*arguments, status=2).stderr


def test_training_again_replaces_the_example(trained_installation, samples, tmp_path):
    directory = write_messages(tmp_path / "mail", [samples.create_ham()])
    for flag, added_spam, added_ham in (("--spam", 1, 0), ("--spam", 1, 0), ("--ham", 0, 1)):
        trained_installation.run_command("train", flag, directory)
        counts = trained_installation.run_json("status")[0]["lessons"]
        assert counts == {"spam": SPAM_COUNT + added_spam, "ham": HAM_COUNT + added_ham}


def test_rejected_refit_is_published_only_by_force(trained_installation, samples, tmp_path):
    def classify_ham():
        return {result["verdict"] for result in trained_installation.run_json("classify", probes)}

    probes = write_messages(tmp_path / "probes", [samples.create_ham(index) for index in range(20)])
    mislabeled = write_messages(
        tmp_path / "ham", [samples.create_ham(index) for index in range(600)]
    )
    assert "refit --force" in trained_installation.run_command("train", "--spam", mislabeled).stderr
    unrelated = write_messages(tmp_path / "unrelated", TRAINING_SPAM[:1])
    assert "refit --force" in trained_installation.run_command("forget", unrelated).stderr
    assert trained_installation.count_examples() == (SPAM_COUNT + 599, HAM_COUNT)
    assert "spam" not in classify_ham()
    assert "refit --force" in trained_installation.run_command("status", status=1).stdout
    trained_installation.run_command("refit", "--force")
    trained_installation.run_command("status")
    assert "spam" in classify_ham()


def test_untrained_installation_is_unsure_and_stores_nothing(empty_installation, samples, tmp_path):
    (result,) = empty_installation.run_json(
        "classify", write_messages(tmp_path / "mail", [samples.create_spam()])
    )
    assert (result["verdict"], result["disposition"]) == ("unsure", "keep")
    assert not list(empty_installation.directory.iterdir())


def test_messages_exceeding_every_limit_are_classified_in_bounded_resources(
    trained_installation, tmp_path
):
    def limit_resources():
        resource.setrlimit(resource.RLIMIT_AS, (1 << 30, 1 << 30))
        resource.setrlimit(resource.RLIMIT_CPU, (120, 120))

    messages = [
        create_hostile_message(name, size) for name in PATTERNS for size in (120_000, 6_000_000)
    ]
    result = subprocess.run(
        [*trained_installation.command, "classify", write_messages(tmp_path / "hostile", messages)],
        env=trained_installation.environment,
        capture_output=True,
        preexec_fn=limit_resources,
    )
    assert (result.returncode, len(result.stdout.splitlines())) == (0, len(messages)), result.stderr


def test_contributions_add_up_to_the_score(trained_installation, samples, tmp_path):
    correction = write_messages(tmp_path / "missed", [samples.create_false_negative()])
    trained_installation.run_command("train", "--spam", correction)
    messages = [samples.create_spam(1), samples.create_ham(3), samples.create_false_negative()]
    directory = write_messages(tmp_path / "mail", messages)
    explanations = trained_installation.run_json("explain", directory)
    for terms, result in zip(
        explanations, trained_installation.run_json("classify", directory), strict=True
    ):
        total = sum(item["share"] for item in terms["tokens"])
        total += terms["other_tokens"] + terms["near_copy"] + terms["baseline"]
        assert 1 / (1 + math.exp(-total)) == pytest.approx(result["score"])
    assert explanations[2]["near_copy"] > 0


def test_token_table_is_sorted_and_escaped_for_spreadsheets(trained_installation, tmp_path):
    table = trained_installation.run_json("tokens")
    probabilities = {row["token"]: row["probability"] for row in table}
    assert list(probabilities.values()) == sorted(probabilities.values(), reverse=True)
    assert probabilities["guaranteed"] > 0.9 > 0.2 > probabilities["thanks"]
    with trained_installation.open_model() as model:
        model.examples.database.execute(
            "UPDATE token_texts SET text = '=cmd()' WHERE text = 'guaranteed'"
        )
    trained_installation.run_command("tokens", "--csv", tmp_path / "table.csv")
    rows = list(csv.DictReader((tmp_path / "table.csv").read_text("utf-8").splitlines()))
    assert len(rows) == len(table)
    assert "'=cmd()" in [row["token"] for row in rows]


def test_control_characters_in_a_file_name_are_sanitized(trained_installation, samples, tmp_path):
    path = tmp_path / os.fsdecode(b"a\x1b[2J\n\xff.eml")
    path.write_bytes(samples.create_spam())
    assert trained_installation.run_command("classify", path).stdout.rstrip("\n").isprintable()
    assert trained_installation.run_json("classify", path)[0]["source"] == str(path)


@pytest.mark.parametrize("is_header_damaged", [True, False])
def test_damaged_store_is_reported_preserved_and_repaired(
    trained_installation, samples, tmp_path, is_header_damaged
):
    store_path = trained_installation.directory / "junkward.db"
    with trained_installation.open_model() as model:
        model.examples.database.vacuum_store()
    with store_path.open("r+b") as file:
        file.seek(0 if is_header_damaged else store_path.stat().st_size - 3 * 8192)
        file.write(b"\xff" * 8192)
    damaged_bytes = store_path.read_bytes()
    if is_header_damaged:
        directory = write_messages(tmp_path / "mail", [samples.create_spam()])
        error = trained_installation.run_command("train", "--spam", directory, status=1).stderr
        assert "junkward repair" in error
    output = trained_installation.run_command("repair").stdout
    assert damaged_bytes in [path.read_bytes() for path in store_path.parent.glob("*.damaged-*")]
    recovered_count = sum(trained_installation.count_examples())
    assert recovered_count == 0 if is_header_damaged else recovered_count >= 70
    assert f"Recovered {recovered_count} training examples" in output
    assert "nothing to repair" in trained_installation.run_command("repair").stdout


def test_truncated_store_is_repaired(trained_installation):
    store_path = trained_installation.directory / "junkward.db"
    with trained_installation.open_model() as model:
        model.examples.database.vacuum_store()
    os.truncate(store_path, store_path.stat().st_size - 8192)
    trained_installation.run_command("repair")
    assert sum(trained_installation.count_examples()) >= 0.9 * (SPAM_COUNT + HAM_COUNT)


def test_refit_that_would_miss_spam_is_rejected(trained_installation, samples, tmp_path):
    spam = write_messages(tmp_path / "spam", [samples.create_spam(index) for index in range(600)])
    assert "would miss" in trained_installation.run_command("train", "--ham", spam).stderr
    assert "refit --force" in trained_installation.run_command("status", status=1).stdout


def test_demo_runs_its_scenario_and_changes_no_user_state(empty_installation):
    output = empty_installation.run_command("demo").stdout
    assert (output.count("Moved to Junk"), output.count("Kept in the Inbox")) == (5, 5)
    assert "login code\n      Kept in the Inbox." in output
    assert "needs a review\n      Moved to Junk. Its domain imitates" in output
    assert "synthetic" in output
    assert "You drag it to Junk" in output
    assert not list(empty_installation.directory.iterdir())


@pytest.mark.parametrize(("words", "expected"), [("sw", "sweep"), ("classify mes", "message.eml")])
def test_bash_completes_commands_and_paths(empty_installation, tmp_path, words, expected):
    (tmp_path / "message.eml").touch()
    script = empty_installation.run_command("completion", "bash").stdout
    script += f"\nCOMP_WORDS=(junkward {words}); COMP_CWORD={len(words.split())}; _shtab_junkward\n"
    script += 'echo "${COMPREPLY[@]}"'
    result = subprocess.run(["bash"], input=script, capture_output=True, text=True, cwd=tmp_path)
    assert result.stdout.split() == [expected]
