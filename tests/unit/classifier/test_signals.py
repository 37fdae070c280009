import pytest

from junkward.classifier.prior.detection import detect_signals
from junkward.classifier.senders.identity import identify_sender
from junkward.domain.signals import PRIOR_SIGNALS
from junkward.mail.authentication import parse_authentication_results
from junkward.mail.body import extract_body
from junkward.mail.mime import Message
from tests.support.senders import create_message

PLAIN = {"author": "<a@plain.example>", "text": "Good morning"}
UNALIGNED = {"dkim": [], "dmarc": "none", "return_path": "bounce@relay.example"}
MANY_LINKS = "".join(f'<a href="https://site{n}.example/">x</a>' for n in range(10))
CASES = {
    "established_domain": {"author": "Bakery <receipts@stripe.com>"},
    "name_matches_domain": {"author": "Corner Bakery <a@mail.cornerbakery.co.uk>"},
    "domain_in_text": {"author": "<a@corner-bakery.example>", "text": "From Corner Bakery"},
    "unverified_agreement": {"author": "Bakery <a@bakery.example>", **UNALIGNED},
    "name_matches_address": {"author": "Sam Plumber <plumber77@gmail.com>"},
    "name_matches_link": {"author": "Bakery <a@platform.example>", "link": "bakery.example"},
    "links_to_own_domain": {"link": "www.plain.example"},
    "many_links": {"html": MANY_LINKS},
    "mail_service": {"return_path": "bounce@eu.amazonses.com"},
    "in_thread": {"subject": "[talk] Re: Hello", "headers": {"In-Reply-To": "<1@x>"}},
    "discussion_list": {"headers": {"List-Post": "<mailto:talk@lists.example>"}},
    "relayed": UNALIGNED | {"return_path": "SRS0=a@relay.example"},
    "authentication_failed": {"dmarc": "fail"},
    "unauthenticated": {"spf": "none", "dkim": [], "dmarc": "none"},
    "brand_from_other_domain": {"author": "PayPal Support <a@paypal-secure.example>"},
    "unrelated_name": {"author": "Rewards Office <a@plain.example>"},
    "role_at_free_mail": {"author": "Billing Desk <a@outlook.de>"},
    "reply_to_free_mail": {"headers": {"Reply-To": "b@gmail.com"}},
    "reply_to_other_domain": {"headers": {"Reply-To": "b@other.example"}},
    "malformed_from": {"author": "Shop, Shop <a@plain.example>"},
    "uncommon_tld": {"author": "<a@plain.top>"},
    "uncommon_envelope": {"return_path": "a@plain.top"},
    "generated_address": {"author": "<xkcqzvb@plain.example>"},
    "decorated_name": {"author": "🎁 Plain <a@plain.example>"},
    "obfuscated_header": {"subject": "Your wаllet"},
    "undisclosed_recipients": {"headers": {"To": "undisclosed-recipients:;"}},
    "recipient_in_subject": {"subject": "A gift for me@example.org"},
    "generated_subject": {"subject": "Invoice qZXwvKtrP"},
    "high_priority": {"headers": {"X-Priority": "1 (Highest)"}},
    "few_foreign_links": {"link": "notplain.example"},
    "shortened_link": {"link": "bit.ly"},
    "anonymous_link": {"link": "192.0.2.7:8080"},
    "uncommon_link_tld": {"link": "other.top"},
    "unencrypted_link": {"html": '<a href="http://plain.example/">x</a>'},
    "active_attachment": {"attachment": "invoice.HTML"},
    "image_only": {"html": '<img src="cid:1">'},
    "free_image_host": {"html": '<img src="https://i.imgur.com/a.png">'},
    "html_without_text": {"has_text_alternative": False},
}


def get_signals(**overrides):
    message = Message(create_message(**(PLAIN | overrides)))
    body = extract_body(message)
    sender = identify_sender(message, parse_authentication_results(message, None), body)
    return set(detect_signals(message, sender, body))


@pytest.mark.parametrize("name", PRIOR_SIGNALS)
def test_signal_is_detected(name):
    assert {name} <= get_signals(**CASES[name]) <= set(PRIOR_SIGNALS)


@pytest.mark.parametrize(
    ("overrides", "expected"),
    [
        ({}, set()),
        ({"spf": None}, set()),
        ({"author": "=?utf-8?q?Plain=2C_Sam?= <a@plain.example>"}, {"name_matches_domain"}),
        ({"author": '"Plain, Sam" <a@plain.example>'}, {"name_matches_domain"}),
        ({"author": "Microsoft <a@microsoftonline.com>"}, {"established_domain"}),
        ({"author": "Aldi Pratama <aldi.pratama@gmail.com>"}, {"name_matches_address"}),
        ({"author": "Lidl <a@lidl-shop.de>", "link": "lidl.de"}, {"name_matches_domain"}),
        ({"author": "Amazon.de <a@amazon.de>"}, {"name_matches_domain"}),
        ({"author": "Apple Valley Dental <a@avdental.example>"}, {"name_matches_domain"}),
        ({"author": "<buchhaltung@schwarzwaldstrasse.de>", "subject": "Příští schůzka"}, set()),
    ],
)
def test_ordinary_mail_has_no_suspicious_signal(overrides, expected):
    assert get_signals(**overrides) == expected
