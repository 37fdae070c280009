"""The JSON keys, CSV columns, action values, keywords and file names of release 0.1.0."""

import csv
from datetime import timedelta

from junkward.config.system_keyring import SERVICE_NAME
from tests.support.messages import (
    create_ham,
    create_sent_message,
    create_spam,
    create_unsure,
    get_header,
    write_messages,
)

ENTRY_KEYS = "id account at sender subject folder score verdict action rule"
CONTRIBUTION_KEYS = "tokens other_tokens near_copy baseline log_odds"
METRIC_KEYS = (
    "experiment run spam ham lost missed cost ranking accuracy f1 precision tn_rate tp_rate"
)


def assert_has_keys(item, *keys):
    assert set(" ".join(keys).split()) <= item.keys()


def test_file_commands_keep_their_json_keys_and_csv_columns(
    trained_installation, samples, tmp_path
):
    directory = write_messages(tmp_path / "mail", [samples.create_spam()])
    assert_has_keys(trained_installation.run_json("classify", directory)[0], "source score verdict")
    (explanation,) = trained_installation.run_json("explain", directory)
    assert_has_keys(explanation, "id source sender subject score verdict rule", CONTRIBUTION_KEYS)
    assert_has_keys(explanation["tokens"][0], "token share")
    assert_has_keys(trained_installation.run_json("tokens")[0], "token probability spam ham")
    assert trained_installation.run_command("tokens", "--csv", "-").stdout.startswith(
        "token,probability,spam,ham\n"
    )


def test_account_commands_keep_their_json_keys(trained_installation, imap_user, samples):
    imap_user.append_message(samples.create_spam(1))
    trained_installation.add_account(imap_user).sync_accounts()
    imap_user.append_message(samples.create_spam())
    (entry,) = trained_installation.sync_accounts().run_json("log")
    for command in (["log"], ["digest"], ["sweep", "--yes"], ["undo", "--yes"]):
        assert_has_keys(trained_installation.run_json(*command)[0], ENTRY_KEYS)
    assert_has_keys(
        trained_installation.run_json("explain", entry["id"])[0], ENTRY_KEYS, CONTRIBUTION_KEYS
    )

    (status,) = trained_installation.run_json("status")
    assert_has_keys(status, "running lessons models accounts lately problems notes")
    assert_has_keys(status["lessons"], "spam ham")
    assert_has_keys(status["models"]["shared"], "lessons fitted_at")
    assert_has_keys(status["accounts"][0], "name mode model last_pass_at fault held")
    assert_has_keys(status["lately"], "days caught missed rescued")

    findings = trained_installation.run_json("doctor")
    assert_has_keys(findings[0], "state check detail")
    assert {finding["state"] for finding in findings} == {"ok", "note"}
    account_checks = ("TLS", "secret", "sign-in", "extensions", "folders")
    expected = {"config", "lessons", "service", *(f"home: {check}" for check in account_checks)}
    assert {finding["check"] for finding in findings} == expected


def test_evaluate_keeps_its_json_keys_and_csv_columns(
    empty_installation, imap_user, samples, tmp_path
):
    for day in range(60, 0, -1):
        imap_user.append_message(samples.create_spam(day), "Junk", age=timedelta(day))
        imap_user.append_message(samples.create_ham(day), "Archive", age=timedelta(day))
    imap_user.append_message(samples.create_spam(), "Archive")
    (result,) = empty_installation.add_account(imap_user).run_json(
        "evaluate", "--results", tmp_path / "results.csv"
    )
    assert_has_keys(result, METRIC_KEYS, "would_have_moved")
    assert_has_keys(result["would_have_moved"][0], "sender subject folder score")
    columns = next(csv.reader((tmp_path / "results.csv").read_text().splitlines()))
    assert columns == ["run", "source", "label", "score", "verdict"]


def test_log_keeps_its_action_and_rule_values(synced_installation, imap_user):
    def deliver_and_sync(raw, mailbox="INBOX", **account_settings):
        imap_user.append_message(raw, mailbox)
        synced_installation.update_account(**{"mode": "move", **account_settings}).sync_accounts()
        return raw

    synced_installation.update_settings(allow=["allowed.example"], block=["blocked.example"])
    sent = imap_user.append_message(create_sent_message("friend@friends.example"), "Sent")
    kept, moved = deliver_and_sync(create_ham()), deliver_and_sync(create_spam())
    flagged = deliver_and_sync(create_spam(), mode="flag")
    deliver_and_sync(create_spam(), mode="watch")
    deliver_and_sync(create_ham(), "Junk")
    restored = deliver_and_sync(create_ham(), "Junk", rescue_from_junk=True)
    deliver_and_sync(create_spam(From="a@allowed.example"))
    blocked = deliver_and_sync(create_ham(From="a@blocked.example"))
    deliver_and_sync(create_spam(From="friend@friends.example"))
    deliver_and_sync(
        create_spam(From="new@friends.example", In_Reply_To=get_header(sent, "Message-ID"))
    )
    assert imap_user.get_flags(flagged) == {"$Junk"}
    assert imap_user.get_flags(blocked) == {"$JunkwardMoved"}
    assert imap_user.get_flags(restored) == {"$JunkwardReturned", "$NotJunk"}
    imap_user.move_message(kept, "Junk")
    synced_installation.sync_accounts()
    deliver_and_sync(create_sent_message("me+ham@example.org", attached=moved), "Sent")
    synced_installation.run_command("undo", "--teach", "--yes")

    assert [(entry["action"], entry["rule"]) for entry in synced_installation.run_json("log")] == [
        ("kept", ""),
        ("moved", ""),
        ("flagged", ""),
        ("would move", ""),
        ("reported", "it looks wanted"),
        ("rescued", "it looks wanted"),
        ("kept", "on the allow list"),
        ("moved", "on the block list"),
        ("kept", "you have written to the sender"),
        ("kept", "it replies to your message"),
        ("learnt spam", "move"),
        ("learnt ham", "forward"),
        ("undone", ""),
        ("learnt ham", "by hand"),
    ]


def test_unsure_keyword_keeps_its_name(synced_installation, imap_user):
    message = imap_user.append_message(create_unsure())
    synced_installation.sync_accounts()
    assert imap_user.get_flags(message) == {"$JunkwardUnsure"}


def test_state_files_keep_their_names(trained_installation, imap_user):
    trained_installation.add_account(imap_user).run_command("run", "--once")
    expected = {"config.toml", "junkward.db", "model-shared.npz"}
    assert expected <= {path.name for path in trained_installation.directory.iterdir()}


def test_keyring_service_keeps_its_name():
    assert SERVICE_NAME == "junkward"
