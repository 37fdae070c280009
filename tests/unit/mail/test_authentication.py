import pytest

from junkward.domain.authserv import select_authserv_id, update_authserv_counts
from junkward.mail.authentication import get_top_authserv_id, parse_authentication_results
from junkward.mail.author import parse_author
from junkward.mail.domains import get_registrable_domain
from junkward.mail.mime import Message

EXTERNAL_HOP = "Received: from out.relay.example (out.relay.example [192.0.2.1]) by mx.example.org"
FORGED = "AR: {id}; dkim=pass header.d=bank.example; dmarc=pass header.from=bank.example"
# Each provider's headers for a message whose DKIM and DMARC results are {result}.
PROVIDER_FORMS = {
    "google.com": """Received: by 2002:a05::1 with SMTP
Received: from a.example (a.example. [192.0.2.1]) by mx.google.com with ESMTPS
AR: mx.google.com;
 dkim={result} header.i=@mail.bank.example header.s=s1;
 spf=pass (google.com: domain of a@b.example (x; dkim=pass)) smtp.mailfrom=a@b.example;
 dmarc={result} (p=REJECT) header.from=bank.example""",
    "microsoft.com": """Received: from a.prod.outlook.com (2603:10b6::1) by b.prod.exchangelabs.com
AR: spf=pass (sender IP is 192.0.2.1) smtp.mailfrom=b.example; dkim={result} (verified)
 header.d=bank.example;dmarc={result} action=none header.from=bank.example;compauth=pass""",
    "microsoft.com/1": """Received: from a.prod.outlook.com (2603:10b6::1) by b.prod.outlook.com
AR: mx.microsoft.com 1; spf=none; dkim={result} header.d=bank.example; dmarc={result}""",
    "icloud.com": """Received: from p00-icloudmta-smtpin by p00-icloudmta-smtpin (iCloud MTA)
Received: from a.example (a.example [192.0.2.1]) by b.example
AR: bimi.icloud.com; bimi=skipped reason="insufficient; dmarc=pass"
AR: dkim-verifier.icloud.com; dkim=pass header.d=relay.example
AR: dkim-verifier.icloud.com; dkim={result} header.d=bank.example
AR: spf.icloud.com; spf=softfail smtp.mailfrom=a@b.example""",
    "messagingengine.com": """Received: from mx-04 ([10.202.2.1]) by compute-04.internal (LMTPProxy)
AR: mx-04.messagingengine.com; x-csa=none
AR: mx-04.messagingengine.com; arc=none (no signatures found)
AR: mx-04.messagingengine.com; dkim={result} (2048-bit rsa key) header.d=bank.example;
 dmarc={result} policy.published-domain-policy=reject header.from=bank.example
Received: from a.example (a.example [192.0.2.1]) by mx-04.messagingengine.com""",
    "example.org": """Received: from mx.example.org by mx.example.org with LMTP
AR: (a (nested) comment) "mx.example.org" 1; dmarc/1 = {result} header.from="bank.example"
Received: from localhost (localhost [127.0.0.1]) by mx.example.org
AR: mx.example.org; dkim={result} header.d=bank.example""",
}


def parse_headers(headers):
    return Message(headers.replace("AR:", "Authentication-Results:").encode() + b"\n\n")


def check_alignment(headers, trusted_id):
    results = parse_authentication_results(parse_headers(headers), trusted_id)
    return results.check_alignment("bank.example")


@pytest.mark.parametrize("is_learnt", [True, False])
@pytest.mark.parametrize("form", PROVIDER_FORMS)
def test_provider_form_is_parsed_and_a_forged_header_below_it_is_ignored(form, is_learnt):
    authserv_id, headers = form.partition("/")[0], PROVIDER_FORMS[form]
    assert get_top_authserv_id(parse_headers(headers)) == authserv_id
    trusted_id = authserv_id if is_learnt else None
    assert check_alignment(headers.format(result="pass"), trusted_id) == "aligned"
    forged = f"{headers.format(result='fail')}\n{EXTERNAL_HOP}\n{FORGED.format(id=authserv_id)}"
    assert check_alignment(forged, trusted_id).has_failed


@pytest.mark.parametrize(
    ("results", "expected"),
    [
        ("spf=pass smtp.mailfrom=a@bounce.bank.example", "aligned"),
        ("dkim=fail header.d=a.example; dkim=pass header.d=BANK.example", "aligned"),
        ("dkim=pass header.d=notbank.example", "unaligned"),
        ("dmarc=pass header.from=bulk.example", "unaligned"),
        ("spf=fail smtp.mailfrom=bank.example; dkim=pass header.d=a.example", "spf_failed"),
        ("spf=fail smtp.mailfrom=a.example; dkim=pass header.d=bank.example", "aligned"),
        ("none", "none"),
        ("dkim=temperror; spf=temperror", "unknown"),
        ("auth=pass smtp.auth=me", "unknown"),
        ("spf=fail; dkim=none\nAR: mx.example.org; dmarc=pass", "spf_failed"),
        ("spf=pass", "unknown"),
        ('spf=none smtp.mailfrom="; dkim=pass header.d=bank.example "@a.example', "none"),
        ("spf=none smtp.mailfrom= =?utf-8?q?=3Bdkim=3Dpass_header.d=3Dbank.example?=", "none"),
    ],
)
def test_pass_counts_only_in_alignment(results, expected):
    assert check_alignment(f"AR: mx.example.org; {results}", "example.org") == expected


@pytest.mark.parametrize(
    ("headers", "trusted_id", "expected"),
    [
        (f"{FORGED.format(id='a.example')}\n{EXTERNAL_HOP}", "example.org", "unknown"),
        (
            f"{FORGED.format(id='a.example')}\nAR: mx.example.org; dmarc=fail",
            "example.org",
            "dmarc_failed",
        ),
        (f"{EXTERNAL_HOP}\n{FORGED.format(id='mx.example.org')}", "", "unknown"),
        (
            f"{EXTERNAL_HOP}\nReceived: by a.example\n{FORGED.format(id='a.example')}",
            None,
            "unknown",
        ),
        (f"{FORGED.format(id='mx.example.org')}\n{EXTERNAL_HOP}", "", "aligned"),
        (f"Received: by lmtp\n{FORGED.format(id='example.org')}\n{EXTERNAL_HOP}", "", "aligned"),
        (
            f"{FORGED.format(id='icloud.com')}\n{EXTERNAL_HOP}\nAR: dmarc.icloud.com; dmarc=fail",
            "icloud.com",
            "dmarc_failed",
        ),
    ],
)
def test_only_the_trusted_authserv_id_is_believed(headers, trusted_id, expected):
    assert check_alignment(headers, trusted_id) == expected


@pytest.mark.parametrize(
    ("batches", "expected"),
    [
        ([["a.example"] * 9], None),
        ([["a.example"] * 20 + ["forged.example"] * 5 + [""] * 15], "a.example"),
        ([["forged.example"] * 10 + [""] * 40], ""),
        ([["old.example"] * 3000, *[["new.example"] * 100] * 8], "new.example"),
    ],
)
def test_authserv_id_is_learnt_from_most_recent_mail(batches, expected):
    counts = {}
    for top_ids in batches:
        counts = update_authserv_counts(counts, top_ids)
    assert select_authserv_id(counts) == expected


@pytest.mark.parametrize(
    ("host", "expected"),
    [
        ("a@mail.shop.co.uk", "shop.co.uk"),
        ("x.a.github.io", "a.github.io"),
        ("www.a.gob.mx", "a.gob.mx"),
        ("Shop.example.:8080", "shop.example"),
        ("user:pass@192.0.2.1", "192.0.2.1"),
        ("www.xn--bcher-kva.de", "bücher.de"),
        ("localhost", "localhost"),
    ],
)
def test_registrable_domain_follows_the_public_suffix_list(host, expected):
    assert get_registrable_domain(host) == expected


@pytest.mark.parametrize(
    ("header", "has_several"),
    [
        ("From: a@bulk.example, pat@friend.example", True),
        ("From: A <a@bulk.example> <pat@friend.example>", True),
        ("From: a@bulk.example <pat@friend.example>", True),
        ("From: pat@friend.example\nFrom: a@bulk.example", True),
        ('From: "a@bulk.example, b" <pat@friend.example>', False),
        ("From: pat@friend.example <pat@friend.example>", False),
        ("From: pat@friend.example (Pat, a@bulk.example)", False),
    ],
)
def test_several_from_addresses_are_detected(header, has_several):
    author = parse_author(parse_headers(header))
    assert (author.address, bool(author.other_addresses)) == ("pat@friend.example", has_several)
