import pytest

from junkward.domain.choices import ThresholdPreset
from junkward.domain.decisions import Policy, SenderFacts, decide_disposition

SENDER = SenderFacts("ads@mail.shop.example", "news.lists.example")
CORRESPONDENT = SENDER._replace(is_correspondent=True)
FORGED = CORRESPONDENT._replace(may_be_forged=True)
NO_LISTS = Policy()


@pytest.mark.parametrize(
    ("score", "sender", "policy", "expected"),
    [
        (0.49, SENDER, NO_LISTS, "ham keep score"),
        (0.5, SENDER, NO_LISTS, "unsure keep score"),
        (0.9, SENDER, NO_LISTS, "spam junk score"),
        (0.95, SENDER, Policy(ThresholdPreset.CAUTIOUS), "unsure keep score"),
        (0.7, SENDER, Policy(ThresholdPreset.BOLD), "spam junk score"),
        (0.0, SENDER, Policy(block=("shop.example",)), "ham junk block_list"),
        (0.0, SENDER, Policy(block=("op.example",)), "ham keep score"),
        (1.0, SENDER, Policy(allow=("@Shop.example",)), "spam keep allow_list"),
        (
            1.0,
            SENDER,
            Policy(allow=("shop.example",), block=("shop.example",)),
            "spam keep allow_list",
        ),
        (
            1.0,
            SENDER,
            Policy(allow=("shop.example",), block=("mail.shop.example",)),
            "spam junk block_list",
        ),
        (
            1.0,
            SENDER,
            Policy(allow=("list:news.lists.example",), block=("mail.shop.example",)),
            "spam keep allow_list",
        ),
        (
            1.0,
            SENDER,
            Policy(allow=("list:news.lists.example",), block=(SENDER.address,)),
            "spam junk block_list",
        ),
        (1.0, CORRESPONDENT, NO_LISTS, "spam keep correspondent"),
        (1.0, SENDER._replace(is_reply=True), NO_LISTS, "spam keep reply"),
        (1.0, CORRESPONDENT, Policy(block=("shop.example",)), "spam junk block_list"),
        (1.0, CORRESPONDENT._replace(has_explicit_spam=True), NO_LISTS, "spam junk score"),
        (1.0, FORGED, Policy(allow=("shop.example",)), "spam junk score"),
    ],
)
def test_decision_outside_junk(score, sender, policy, expected):
    assert " ".join(decide_disposition(score, sender, policy)) == expected


@pytest.mark.parametrize(
    ("score", "sender", "policy", "expected"),
    [
        (0.019, SENDER, NO_LISTS, "ham keep ham_in_junk"),
        (0.02, SENDER, NO_LISTS, "ham junk score"),
        (0.49, CORRESPONDENT, NO_LISTS, "ham keep ham_in_junk"),
        (0.5, CORRESPONDENT, NO_LISTS, "unsure junk score"),
        (0.0, SENDER, Policy(block=("shop.example",)), "ham junk block_list"),
    ],
)
def test_decision_in_junk(score, sender, policy, expected):
    assert " ".join(decide_disposition(score, sender, policy, is_in_junk=True)) == expected


@pytest.mark.parametrize(("is_in_junk", "expected"), [(False, "keep"), (True, "junk")])
def test_message_stays_where_it_is_until_the_model_is_ready(is_in_junk, expected):
    decision = decide_disposition(
        0.99, SENDER, NO_LISTS, is_model_ready=False, is_in_junk=is_in_junk
    )
    assert decision == ("unsure", expected, "too_few_examples")
