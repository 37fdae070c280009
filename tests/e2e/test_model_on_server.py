"""The real model, trained and applied through a real IMAP server."""

from email.header import Header

import pytest

from junkward.filtering.extraction import extract_features
from tests.support.imap_user import ImapUser
from tests.support.installation import Installation
from tests.support.messages import add_attachment, get_token_texts, write_messages
from tests.support.samples import INITIAL_EXAMPLE_COUNTS, TRAINING_HAM, TRAINING_SPAM

SPAM_COUNT, HAM_COUNT = INITIAL_EXAMPLE_COUNTS


@pytest.fixture
def installation(trained_installation, imap_user, proxy):
    return trained_installation.add_account(imap_user, proxy).sync_accounts()


def test_correction_catches_a_near_duplicate_in_the_same_cycle(
    trained_installation, imap_user_per_server, samples
):
    user = imap_user_per_server
    trained_installation.add_account(user).sync_accounts()
    first = user.append_message(samples.create_false_negative())
    trained_installation.sync_accounts()
    assert user.find_mailboxes(first) == ["INBOX"]
    user.move_message(first, "Junk")
    second, ham = map(user.append_message, (samples.create_false_negative(), samples.create_ham(2)))
    trained_installation.sync_accounts()
    assert user.find_mailboxes(second, ham) == ["Junk", "INBOX"]


def test_large_campaign_is_labeled_and_then_moved(installation, imap_user, samples):
    imap_user.append_messages([samples.create_false_negative() for _ in range(120)])
    installation.sync_accounts()
    imap_user.move_all_messages("INBOX", "Junk")
    imap_user.append_messages([samples.create_false_negative() for _ in range(150)])
    assert installation.sync_accounts().count_examples() == (SPAM_COUNT + 120, HAM_COUNT)
    assert not imap_user.list_messages("INBOX")


def test_repeated_round_trips_give_the_model_of_one_ham_label(
    installation, imap_user, samples, tmp_path, trained_directory
):
    message = imap_user.append_message(samples.create_ham())
    installation.sync_accounts()
    for mailbox, expected in (("Junk", "explicit spam"), ("INBOX", "explicit ham")) * 3:
        imap_user.move_message(message, mailbox)
        assert installation.sync_accounts().get_label(message) == expected
    assert installation.count_examples() == (SPAM_COUNT, HAM_COUNT + 1)
    reference = Installation(tmp_path / "reference", copy_of=trained_directory)
    reference.run_command("train", "--ham", write_messages(tmp_path / "ham", [message]))
    probes = write_messages(
        tmp_path / "probes", [message, samples.create_spam(3), samples.create_ham(4)]
    )
    installation.run_command("refit")
    reference.run_command("refit")
    assert installation.run_json("classify", probes) == reference.run_json("classify", probes)


def test_partially_fetched_message_scores_as_the_whole_message(installation, imap_user, samples):
    headers_only = samples.create_spam(1).split(b"Content-Type")[0] + b"\r\n"
    messages = [
        add_attachment(samples.create_spam(), 1 << 20, is_first_part=True),
        add_attachment(headers_only, 2000, "prize.pdf"),
        samples.create_ham(),
    ]
    imap_user.append_messages(messages)
    logged_scores = [entry["score"] for entry in installation.sync_accounts().run_json("log")]
    with installation.open_model() as model:
        scores = model.get_scorer().score_messages(extract_features(messages)).scores
    assert logged_scores == pytest.approx(scores)
    assert scores[1] > 0.5
    assert imap_user.find_mailboxes(messages[0], messages[2]) == ["Junk", "INBOX"]


def test_czech_ham_is_kept_and_explained_in_both_charsets(
    installation, imap_user, samples, tmp_path
):
    def create_czech_message(charset, sender):
        subject = Header("Příští schůzka ve čtvrtek", charset).encode(linesep="\r\n")
        headers = samples.create_ham(2, From=sender, Subject=subject).split(b"Content-Type")[0]
        text = "Dobrý den, příští schůzka bude ve čtvrtek v knihovně. Děkuji."
        return headers + f"Content-Type: text/plain; charset={charset}\r\n\r\n{text}\r\n".encode(
            charset
        )

    for index in range(6):
        imap_user.append_message(
            create_czech_message("utf-8", f"kolega{index}@prace.example"), "Archive"
        )
    installation.sync_accounts().run_command("refit")
    messages = [
        create_czech_message(name, "host@jinde.example") for name in ("utf-8", "iso-8859-2")
    ]
    imap_user.append_messages(messages)
    installation.sync_accounts()
    assert imap_user.find_mailboxes(*messages) == ["INBOX", "INBOX"]
    czech_words = {"pristi", "schuzka", "ctvrtek", "knihovne", "dekuji", "dobry"}
    explanations = installation.run_json("explain", write_messages(tmp_path / "czech", messages))
    for raw, explanation in zip(messages, explanations, strict=True):
        explained_tokens = {
            item["token"] for item in explanation["tokens"] if "description" not in item
        }
        assert explained_tokens & czech_words
        assert explained_tokens | czech_words <= get_token_texts(raw)


def test_without_ham_examples_nothing_moves_and_status_says_why(
    empty_installation, imap_user, samples
):
    imap_user.append_messages([samples.create_spam(index) for index in range(300)], "Junk")
    empty_installation.add_account(imap_user).sync_accounts()
    ham = imap_user.append_message(samples.create_ham())
    empty_installation.sync_accounts()
    assert imap_user.find_mailboxes(ham) == ["INBOX"]
    status = empty_installation.run_command("status", status=1).stdout
    assert all(text in status for text in ("300 spam and 0 ham", "lacking", "10 more ham"))


def test_account_with_own_model_does_not_use_the_shared_one(
    trained_installation, dovecot_factory, samples
):
    user = ImapUser(dovecot_factory())
    trained_installation.add_account(user, own_model=True).sync_accounts()
    spam = user.append_message(samples.create_spam())
    trained_installation.sync_accounts()
    assert user.find_mailboxes(spam) == ["INBOX"]


def test_explanation_of_a_past_decision_does_not_change(installation, imap_user, samples):
    message = imap_user.append_message(samples.create_spam())
    (entry,) = installation.sync_accounts().run_json("log")
    original = installation.run_json("explain", entry["id"])
    imap_user.move_message(message, "INBOX")
    installation.sync_accounts().run_command("refit")
    assert installation.run_json("explain", entry["id"]) == original
    assert original[0]["score"] == entry["score"]


def test_forget_removes_an_example_exactly_even_after_a_refit(
    installation, imap_user, samples, tmp_path
):
    probes = write_messages(
        tmp_path / "probes", [samples.create_false_negative(), samples.create_ham(2)]
    )
    original = installation.run_json("classify", probes)
    missed = imap_user.append_message(samples.create_false_negative())
    installation.sync_accounts()
    imap_user.move_message(missed, "Junk")
    installation.sync_accounts().run_command("refit")
    installation.run_command("forget", installation.run_json("log")[-1]["id"])
    assert installation.sync_accounts().run_json("classify", probes) == original


@pytest.mark.parametrize("content", [b"", b"PK\x03\x04 not a model", None])
def test_damaged_model_is_reported_and_refitted(installation, imap_user, samples, content):
    model_path = installation.directory / "model-shared.npz"
    spam = imap_user.append_message(samples.create_spam())
    if content is None:
        model_path.unlink()
    else:
        model_path.write_bytes(content)
    assert "cannot be used" in installation.run_command("run", "--once").stderr
    assert imap_user.find_mailboxes(spam) == ["Junk"]


def test_lost_store_is_reported_and_rebuilt_from_the_mailboxes(installation, imap_user):
    imap_user.append_messages(TRAINING_SPAM, "Junk")
    imap_user.append_messages(TRAINING_HAM, "Archive")
    for path in installation.directory.glob("junkward.db*"):
        path.unlink()
    assert "training examples are lost" in installation.run_command("run", "--once").stderr
    assert installation.count_examples() == INITIAL_EXAMPLE_COUNTS
