"""Sender history and impersonation, with the real model."""

import pytest

from junkward.classifier.features.content import extract_text
from junkward.domain.labels import LabelSource
from junkward.filtering.refit import refit_model
from junkward.mail.mime import Message
from tests.support.samples import TRAINING_SPAM
from tests.support.senders import classify_message, create_message, create_statement, train_model

FAILED = {"spf": "fail", "dkim": [], "dmarc": "fail", "relay": "host.elsewhere.example"}
FORWARDED = {"spf": "pass", "dkim": [], "dmarc": "fail", "relay": "mx.alumni.example"}
SPAM_TEXT = extract_text(Message(TRAINING_SPAM[0]))
OTHER_TEXT = "We have extended the opening hours of our branches, and we would like your opinion."


@pytest.fixture
def model(trained_installation):
    with trained_installation.open_model() as model_cache:
        yield model_cache


@pytest.fixture
def bank_model(model):
    statements = [create_statement() for _ in range(20)]
    train_model(model, statements, is_spam=False, source=LabelSource.RETENTION)
    refit_model(model)
    return model


def get_disposition(model, raw):
    return classify_message(model, raw)[0]


def test_forgeries_of_a_known_sender_are_junked_and_its_real_mail_is_kept(bank_model):
    expected_signals = {
        create_statement("Northbank <statements@north-bank.example>"): "lookalike_domain",
        create_statement(
            "Statements <a@northbamk.example>", "northbamk.example"
        ): "lookalike_domain",
        create_statement("Northbank <a@northbank-secure.example>"): "lookalike_domain",
        create_statement("Northbank <a@northbank.top>", "northbank.top"): "lookalike_domain",
        create_message("Northbank <a@northbanks.example>", OTHER_TEXT): "lookalike_domain",
        create_message("Alerts <a@n0rthbank.example>", OTHER_TEXT): "lookalike_domain",
        create_message("Alerts <a@xn--nrthbank-nbh.example>", OTHER_TEXT): "lookalike_domain",
        create_statement("Northbank <a@unrelated.example>"): "copied_message",
        create_statement("NORTHBANK Security <a@gmail.com>", "evil.example"): "copied_message",
        create_statement("Northbank <a@northbank-mail.example>", "evil.example"): "copied_message",
        create_statement(link="evil.example", **FAILED): "forged_sender",
        create_message("Northbank <help@northbank.example>", "Call us.", **FAILED): "forged_sender",
        create_statement(
            link="evil.example", return_path="SRS0=x@a.example", **FORWARDED
        ): "forged_sender",
    }
    for raw, expected_signal in expected_signals.items():
        disposition, signals = classify_message(bank_model, raw)
        assert (disposition, expected_signal in signals) == ("junk", True), raw
    assert get_disposition(bank_model, create_statement()) == "keep"


def test_forwarded_mail_and_second_domains_are_no_forgeries(bank_model):
    list_headers = {"List-Id": "<talk.alumni.example>", "List-Post": "<mailto:talk@alumni.example>"}
    for raw in [
        create_statement(return_path="SRS0=x=northbank.example=a@alumni.example", **FORWARDED),
        create_statement(return_path="talk@alumni.example", headers=list_headers, **FORWARDED),
        create_statement(spf="fail", relay="mx.alumni.example"),
        create_statement("Northbank <a@northbank.de>", "northbank.de"),
        create_statement("Northbank <a@northbank-mail.example>"),
        create_message(
            "Northbank <a@northbank-news.example>", OTHER_TEXT, link="northbank-news.example"
        ),
        create_message("Northbank <a@surveys.example>", OTHER_TEXT, link="northbank.example"),
        create_message("Northbank <a@stripe.com>", "Your receipt", link="stripe.com"),
        create_statement("Northbank <a@northbankalerts.example>"),
        create_statement("Northbank <statements_at_northbank_example_x7@icloud.com>"),
        create_statement("Northbankers <a@northbankers.example>", "northbankers.example"),
        create_message("Law Office <a@north-bank.co.uk>", OTHER_TEXT),
        create_message("Southbank Arts <a@southbank.example>", OTHER_TEXT),
    ]:
        disposition, signals = classify_message(bank_model, raw)
        assert (disposition, "known_name" in signals) == ("keep", False), raw


def test_copy_through_another_relay_is_junked_where_the_server_records_no_results(model):
    statements = [create_statement(spf=None) for _ in range(5)]
    train_model(model, statements, is_spam=False, source=LabelSource.RETENTION)
    relay = {"spf": None, "relay": "host.elsewhere.example"}
    assert get_disposition(model, create_statement(link="evil.example", **relay)) == "junk"
    assert get_disposition(model, create_statement(**relay)) == "keep"


def test_known_name_from_an_unrelated_domain_is_evidence_of_spam(bank_model):
    raw = create_message("Northbank <a@unrelated.example>", OTHER_TEXT, link="unrelated.example")
    assert "known_name" in classify_message(bank_model, raw)[1]


def test_known_person_may_write_from_another_address_or_through_an_alias(model):
    def create_note(text, address="sam@kimlaw.example", **overrides):
        return create_message(f"Sam Kim <{address}>", f"{text} -- {OTHER_TEXT}", **overrides)

    notes = [create_note(f"Lunch on day {n}?") for n in range(5)]
    train_model(model, notes, is_spam=False, source=LabelSource.RETENTION)
    list_headers = {"List-Post": "<mailto:talk@alumni.example>"}
    for raw in [
        create_note("Lunch?", "samkim@gmail.com"),
        create_note("Lunch?", spf="softfail", dkim=[], dmarc="none"),
        create_note("Lunch?", link="docs.example", headers=list_headers, **FORWARDED),
    ]:
        assert get_disposition(model, raw) == "keep", raw
    assert get_disposition(model, create_note("Send gift cards.", **FAILED)) == "junk"


@pytest.mark.parametrize("is_refitted", [False, True])
def test_correction_does_not_cross_between_a_forgery_and_the_real_sender(bank_model, is_refitted):
    def apply_correction(raw, is_spam):
        train_model(bank_model, [raw], is_spam=is_spam)
        if is_refitted:
            refit_model(bank_model, only_if_due=False)

    apply_correction(create_statement("Northbank <statements@north-bank.example>"), True)
    apply_correction(create_statement(link="evil.example", **FAILED), True)
    assert get_disposition(bank_model, create_statement()) == "keep"
    apply_correction(create_statement(), False)
    assert get_disposition(bank_model, create_statement(link="evil2.example", **FAILED)) == "junk"
    assert get_disposition(bank_model, create_statement("Northbank <a@other.example>")) == "junk"


@pytest.mark.parametrize("results", [{}, {"spf": None}], ids=["authenticated", "no results"])
def test_restore_protects_the_identity_until_its_mail_is_junked(model, results):
    def create_mail(text, address="plumber@gmail.com", **overrides):
        return create_message(f"Plumber <{address}>", text, **(results | overrides))

    assert get_disposition(model, create_mail(SPAM_TEXT)) == "junk"
    train_model(model, [create_mail("Invoice attached.")], is_spam=False)
    assert classify_message(model, create_mail(SPAM_TEXT))[1] >= {"restored_sender"}
    assert get_disposition(model, create_mail(SPAM_TEXT)) == "keep"
    assert get_disposition(model, create_mail(SPAM_TEXT, "other@gmail.com")) == "junk"
    assert get_disposition(model, create_mail(SPAM_TEXT, **(FAILED | results))) == "junk"
    train_model(model, [create_mail("Another offer.")], is_spam=True)
    assert "restored_sender" not in classify_message(model, create_mail(SPAM_TEXT))[1]


def test_two_corrections_block_an_address_but_not_the_rest_of_its_domain(model):
    def create_issue(text):
        return create_message("Shop <news@shop.example>", text, link="shop.example")

    def create_receipt(address="orders@shop.example"):
        return create_message(f"Shop <{address}>", "Thank you for your order.", link="shop.example")

    ham = [create_issue(f"Issue {n} on gardens") for n in range(10)] + [create_receipt()]
    train_model(model, ham, is_spam=False, source=LabelSource.RETENTION)
    train_model(model, [create_issue("Spring bulbs are here.")], is_spam=True)
    assert get_disposition(model, create_issue("Tools for autumn.")) == "keep"
    train_model(model, [create_issue("Tools for autumn.")], is_spam=True)
    assert get_disposition(model, create_issue("The agenda for Friday")) == "junk"
    assert get_disposition(model, create_receipt()) == "keep"
    assert get_disposition(model, create_receipt("billing@shop.example")) == "keep"
    train_model(model, [create_issue("I want this after all.")], is_spam=False)
    assert get_disposition(model, create_issue("Seeds for winter.")) == "keep"


def test_junked_newsletter_does_not_block_the_receipts_from_its_address(model):
    def create_mail(text, **headers):
        return create_message("Shop <no-reply@shop.example>", text, headers=headers)

    bulk = {"List-Unsubscribe": "<https://shop.example/u>"}
    train_model(model, [create_mail("Your receipt")], is_spam=False, source=LabelSource.RETENTION)
    train_model(model, [create_mail(f"Sale {n}", **bulk) for n in range(2)], is_spam=True)
    assert get_disposition(model, create_mail("The agenda for Friday", **bulk)) == "junk"
    assert get_disposition(model, create_mail("Your receipt")) == "keep"


def test_scam_through_a_platform_does_not_block_its_other_mail(model):
    def create_mail(name, text):
        return create_message(f"{name} <service@paypal.com>", text)

    train_model(model, [create_mail("PayPal", "Receipt")], is_spam=False, source=LabelSource.BULK)
    scams = [
        create_mail(name, "Call us about a refund") for name in ("PayPal", "PayPal", "Dept X") * 2
    ]
    train_model(model, scams, is_spam=True)
    assert get_disposition(model, create_mail("Dept X", "The agenda for Friday")) == "junk"
    assert get_disposition(model, create_mail("PayPal", "Receipt")) == "keep"
    assert get_disposition(model, create_mail("Bakery", "Receipt")) == "keep"


def test_one_correction_blocks_an_address_without_ham(model):
    train_model(model, [create_message("Sales <a@agency.example>", "Quick question")], is_spam=True)
    raw = create_message("Sales <a@agency.example>", "The agenda for Friday")
    assert classify_message(model, raw)[0] == "junk"


def test_correction_on_a_list_that_rewrites_from_blocks_only_one_member(model):
    def create_post(name, text):
        headers = {"List-Post": "<mailto:talk@lists.example>"}
        return create_message(f"{name} via Talk <talk@lists.example>", text, headers=headers)

    train_model(model, [create_post("Vendor", f"Offer {n}") for n in range(2)], is_spam=True)
    assert get_disposition(model, create_post("Vendor", "The agenda for Friday")) == "junk"
    assert get_disposition(model, create_post("Member", "The agenda for Friday")) == "keep"


def test_from_header_with_several_addresses_has_no_identity(model):
    train_model(model, [create_message("<pat@friend.example>", "Lunch?")], is_spam=False)
    raw = create_message("<pat@friend.example>", SPAM_TEXT).replace(
        b"From: ", b"From: a@b.example, "
    )
    assert get_disposition(model, raw) == "junk"
