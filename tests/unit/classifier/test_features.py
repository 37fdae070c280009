import base64
import unicodedata

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from junkward.filtering.extraction import extract_features
from junkward.filtering.model_cache import ModelCache
from junkward.storage.database import Database
from tests.support.messages import add_attachment, get_header, get_token_texts, replace_headers
from tests.support.samples import TRAINING_SPAM


def get_body_tokens(text, subtype="plain", charset="utf-8"):
    raw = f"Content-Type: text/{subtype}; charset={charset}\n\n{text}".encode(charset)
    return {word for word in get_token_texts(raw) if ":" not in word}


def test_headers_links_and_attachments_become_tokens(samples):
    raw = add_attachment(
        samples.create_spam(1, From="Sales <Deals@Shop.example>"), 100, "Hóa đơn.pdf"
    )
    expected = {"from:shop.example", "from:deals", "attachment:don.pdf", "part:application/pdf"}
    assert expected <= get_token_texts(raw)
    assert {"link:rx-direct", "path:buy", "shipping"} <= get_token_texts(raw)


@pytest.mark.parametrize(
    "variant",
    [
        "Khuyến mãi đặc biệt",
        unicodedata.normalize("NFD", "KHUYẾN MÃI ĐẶC BIỆT"),
        "khuyen mai dac biet",
    ],
)
def test_vietnamese_matches_with_or_without_diacritics(variant):
    assert get_body_tokens(variant) == {"khuyen", "mai", "dac", "biet"}


@pytest.mark.parametrize(
    ("text", "charset", "expected"),
    [
        ("免费发票", "gb2312", {"免费", "费发", "发票"}),
        ("無料です", "iso-2022-jp", {"無料", "料で", "です"}),
        ("ฟรีๆ", "tis-620", {"ฟร", "รี", "ีๆ"}),
        ("Привет, сосед", "koi8-r", {"привет", "сосед"}),
    ],
)
def test_other_scripts_give_the_same_tokens_in_any_charset(text, charset, expected):
    assert get_body_tokens(text, charset=charset) == get_body_tokens(text) == expected


@pytest.mark.parametrize(
    "obfuscated",
    [
        "chеар рills",
        "che\u200bap pi\u00adlls",
        "ｃｈｅａｐ 𝐩𝐢𝐥𝐥𝐬",
        "ch<b>ea</b>p pi<!-- x -->l&#108;s",
        'cheap<div style="display: none"><div>meeting</div> notes</div> pills',
        'ch<span style="font-size:0px">meeting</span>eap pills',
        "<style>.x{display:none}</style>cheap <p class='a x'>meeting</p>pills",
        'cheap <font color="#ffffff">meeting</font> pills',
        "c\u064bheap\u0651 \u0e31pi\u0640l\u20ddls",
        '<a style="background:#06c;color:#fff">cheap</a> <p style="color:#fefefe">meeting<p>pills',
        'cheap pills <div style="color: rgb(250, 251, 249)"><p>meeting</p></div>',
        'cheap pills <i style="color:snow">meeting</i> <i style="color:rgba(0,0,0,0)">notes</i>',
        '<td bgcolor="#101010"><b style="color:#eee">cheap pills</b> <i color="#111">meeting</i>',
        "<style>i{color:hsl(0,0%,99%)}</style>cheap <i>meeting</i> pills",
        '<!-->cheap <style-x>pills <p style="visibility:hidden">meeting</p>',
        "<style>.x{color:#fdfdfd}</style>cheap <p class=x>meeting</p>pills",
    ],
)
def test_obfuscation_is_removed(obfuscated):
    assert get_body_tokens(obfuscated, "html") == {"cheap", "pills"}


@pytest.mark.parametrize(
    "html",
    [
        '<td style="font-size:0"><div style="font-size:14px">hello</div></td>',
        '<style>.x{background:#036}</style><div class="x"><p style="color:#fff">hello</p></div>',
        '<td style="background:#fff url(a.png)"><p style="color:white">hello</p></td>',
        '<p style="font-size:0"><font size=3>hello</font></p>',
        '<p style="font-size:0"><b style="font:14px serif">hello</b></p>',
        '<p style="visibility:hidden"><b style="visibility:visible">hello</b></p>',
        '<p title="a display:none hidden" style="display:none;display:block">hello</p>',
        '<td bgcolor="#003366"><font color="#ffffff">hello</font></td>',
        "<style>@media (max-width:400px){.a{color:red} .wide{display:none}}</style><p "
        'class="wide">hello</p>',
        '<p style="overflow: hidden; opacity:0.9; font-size:0.9em">hello</p>',
    ],
)
def test_ordinary_css_hides_no_text(html):
    assert get_body_tokens(html, "html") == {"hello"}


def test_filter_verdicts_dates_and_store_headers_are_no_tokens(samples):
    plain = samples.create_spam(Subject="Cheap pills")
    marked = replace_headers(
        plain,
        X_Spam_Flag="YES",
        X_Forefront_Antispam_Report="SFV:SPM",
        X_Microsoft_Antispam="BCL:9",
        X_Some_New_Filter="junk",
        X_Gmail_Labels="Spam",
        Status="RO",
    ).replace(b"Subject: Cheap", b"Subject: ***SPAM*** [Spam?] Cheap")
    date = get_header(plain, "Date")[:16].encode()
    assert get_token_texts(marked.replace(date, b"Sun, 09 Jun 2002")) == get_token_texts(plain)


@pytest.mark.parametrize("ending", [b"\n", b"\r", b"  \r\n", b"\r\r\n"])
def test_line_endings_change_neither_tokens_nor_fingerprint(samples, ending):
    raw = samples.create_spam(3)
    batch = extract_features(
        [raw, raw.replace(b"\r\n", ending), b"\xef\xbb\xbf" + raw], for_training=True
    )
    assert (
        batch.token_sets[0].tolist() == batch.token_sets[1].tolist() == batch.token_sets[2].tolist()
    )
    assert len(set(batch.fingerprints)) == 1


@pytest.mark.parametrize("text", [b"cheap pills\ntoday", b"http://pills.example now"])
def test_text_directly_after_a_subject_line_is_the_body(text):
    unterminated, terminated, other = (
        b"Subject: hello\n" + rest for rest in (text, b"\n" + text, b"lunch at noon")
    )
    assert get_token_texts(unterminated) == get_token_texts(terminated)
    assert (
        len(
            set(extract_features([unterminated, terminated, other], for_training=True).fingerprints)
        )
        == 2
    )


def test_authentication_and_mismatch_signals_become_tokens():
    raw = (
        b"Authentication-Results: mx.example.org; dmarc=fail\nList-Id: <news.lists.example>\n"
        b'From: "service@bank.example" <x@bad.test>\nContent-Type: text/html\n\n'
        b'<a href="http://bad.test/x">www.bank.example</a>'
    )
    assert {
        "sign:dmarc_fail",
        "sign:name_belies_address",
        "sign:link_belies_text",
        "list-id:news.lists",
    } <= get_token_texts(raw)


def test_domain_matches_only_at_a_label_boundary():
    template = b"From: a@bank.example\n\nhttp://%s/x"
    assert "sign:links_to_sender" in get_token_texts(template % b"www.bank.example")
    assert "sign:links_to_others" in get_token_texts(template % b"notbank.example")
    assert "sign:links_to_others" in get_token_texts(template % b"bank.example.bad.test")


def test_vietnamese_gets_syllable_pairs_and_english_does_not():
    def get_pairs(text):
        return {token for token in get_token_texts(f"\n{text}".encode()) if "pair:" in token}

    expected = {"pair:khuyen mai", "pair:mai dac", "pair:dac biet", "pair:giam gia"}
    assert get_pairs("Khuyến mãi đặc biệt. Giảm giá") == expected
    assert get_pairs("khuyen mai dac biet. giam gia") == expected
    assert not get_pairs("Please tell me to do it before Friday's meeting, without fail.")


def test_marks_of_arabic_text_are_kept():
    assert get_body_tokens("شكرًا جزيلاً") == {"شكرًا", "جزيلاً"}


@pytest.mark.parametrize("subtype", ["plain", "html"])
@pytest.mark.parametrize(
    "padding", [" " * 31_000, "\n" * 450_000, "\u200b " * 31_000, "-" * 31_000], ids=len
)
def test_blank_padding_hides_no_text(subtype, padding):
    assert get_body_tokens(f"{padding}cheap pills", subtype) == {"cheap", "pills"}


@pytest.mark.parametrize(
    "part",
    [
        b"Content-Type: application/octet-stream; name=a.HTM\n\n<p>ch<b>e</b>ap pills caf\xc3\xa9",
        b"Content-Type: text/plain; name=a.html\n\n<p>ch<b>e</b>ap pills caf&eacute;",
        b"Content-Type: text/plain; charset=utf-7\n\n+AGMAaABlAGEAcA- pills caf+AOk-",
        b"Content-Type: text/plain; charset=us-ascii\n\ncheap pills caf\xc3\xa9",
        b"Content-Type: text/plain; charset=us-ascii\n\ncheap pills caf\xe9",
        b"Content-Type: text/plain\ncheap: pills\n\ncafe",
        b"Content-Transfer-Encoding: base64\nY2hlYXAgcGlsbHMgY2FmZQ==",
        b"cheap pills cafe",
    ],
)
def test_mislabeled_part_gives_the_words_that_a_mail_client_shows(part):
    raw = b"Content-Type: multipart/mixed; boundary=b\n\n--b\n%s\n--b--\n" % part
    assert {word for word in get_token_texts(raw) if ":" not in word} == {"cheap", "pills", "cafe"}


def test_malformed_mime_is_a_signal_and_its_text_is_extracted():
    bad_base64 = (
        b"Subject: hi\nContent-Transfer-Encoding: base64\n\n" + base64.b64encode(b"x") + b"!!=a"
    )
    assert "sign:unreadable_part" in get_token_texts(bad_base64)
    nested = b"".join(
        b"Content-Type: multipart/mixed; boundary=b%dx\n\n--b%dx\n" % (n, n) for n in range(400)
    )
    assert {"sign:unreadable_message", "subject:deep", "pills"} <= get_token_texts(
        b"Subject: deep\n" + nested + b"\npills"
    )


@pytest.mark.parametrize(
    ("encoding", "content"),
    [
        ("base64", "Y2hlYXAgcGlsbHMg0LrRg9C/0Lg=\n-- \nthe list's footer"),
        ("Base64", "Y2hl*YXAgcGls!bHMg0LrRg9C/0Lg="),
        ("base64", "Y2hlYXAgcGlsbHMg0LrRg9C/0Lg"),
        ("\n base64", "Y2hlYXAgcGlsbHMg0LrRg9C/0LggA"),
        ('"base64" (sic)', "Y2hlYXAgcGlsbHMg0LrRg9C/0Lg="),
        ("quoted-printable", "che=\nap =70ills купи"),
    ],
)
@pytest.mark.parametrize("wrapper", ["", "Content-Type: multipart/mixed; boundary=b\n\n--b\n"])
def test_text_with_invalid_transfer_encoding_is_extracted(wrapper, encoding, content):
    header = f"{wrapper}Content-Type: text/plain; charset=utf-8\nContent-Transfer-Encoding:"
    assert {"cheap", "pills", "купи"} <= get_token_texts(
        f"{header} {encoding}\n\n{content}\n".encode()
    )


@pytest.mark.parametrize(
    "subject",
    [
        "=?utf-8?b?Y2hlYXAg?==?utf-8?b?cGlsbHM=?=",
        "Re:=?utf-8?Q?cheap_pi?=\n =?utf-8?Q?lls?=.",
        "=?utf-8?b?Y2hlYXAgcGlsbHM?=",
        "=?unknown?b?Y2hlYXAgcGlsbHM=?=",
    ],
)
def test_subject_with_invalid_encoded_words_is_decoded(subject):
    assert {"subject:cheap", "subject:pills"} <= get_token_texts(f"Subject: {subject}\n\n".encode())


@pytest.mark.parametrize(
    "content_type",
    [
        "",
        "text",
        '"text/html"',
        "text/html charset=utf-8",
        "text/plain; charset=iso-2022-kr",
        "multipart/mixed",
        "multipart/mixed; boundary=absent",
    ],
)
def test_text_with_invalid_content_type_is_extracted(content_type):
    tokens = get_token_texts(
        f"Subject: hi\nContent-Type: {content_type}\n\ncheap pi<b>lls\n".encode()
    )
    assert "cheap" in tokens
    assert ("pills" in tokens) == ("html" in content_type)


def test_tokens_do_not_depend_on_the_batch(samples):
    raws = [samples.create_spam(1), b"", samples.create_ham(15), b"\xff" * 99]
    together = extract_features(raws).token_sets
    assert [together[i].tolist() for i in range(4)] == [
        extract_features([raw]).token_sets[0].tolist() for raw in raws
    ]


@pytest.fixture(scope="module")
def scorer(trained_directory):
    return ModelCache(Database(trained_directory)).get_scorer()


FRAGMENTS = [
    b"\n",
    b"\r",
    b"\n\n",
    b"--b\n",
    b"=?utf-8?b?",
    b"?=",
    b"<",
    b">",
    b"&#",
    b"From: ",
    b"Date: ",
    b"@",
    b'"',
]
FRAGMENTS += [
    b"Content-Type: text/html; charset=",
    b"Content-Type: multipart/mixed; boundary=b\n",
    b"utf-16",
]
FRAGMENTS += [
    b"Content-Type: message/rfc822\n",
    b"Content-Transfer-Encoding: base64\n",
    b"http://",
    b"9" * 5000,
]
FRAGMENTS += [
    b"Authentication-Results: ",
    b"Received: ",
    b"<a href=",
    b"<style>",
    b"<p hidden>",
    b"List-Id: ",
]


@settings(max_examples=1500)
@given(
    st.lists(
        st.one_of(
            st.sampled_from(FRAGMENTS), st.binary(max_size=20), st.text(max_size=8).map(str.encode)
        )
    ),
    st.sampled_from([b"", b"Content-Type: text/html\n\n", TRAINING_SPAM[0][:300]]),
)
def test_any_bytes_get_a_score(scorer, fragments, start):
    batch = extract_features([start + b"".join(fragments)], for_training=True)
    assert 0 <= scorer.score_messages(batch).scores[0] <= 1
