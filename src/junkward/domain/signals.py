"""The named evidence in a score. The history stores each name's hash, so none may change."""

from functools import cache
from zlib import crc32

SIGNAL_PREFIX = "signal:"
_SIGNAL_GROUP_BITS = 7 << 29

# The legitimacy prior: the log-odds of spam with no signal, and each signal's weight and
# description. `benchmarks.tuning.prior` fits them.
PRIOR_INTERCEPT = -0.4
PRIOR_SIGNALS = {
    "established_domain": (-2.8, "It really comes from a major platform, brand or government."),
    "name_matches_domain": (-1.2, "The sender's name matches its domain."),
    "domain_in_text": (-1.8, "The text names the sender's domain."),
    "unverified_agreement": (-1.7, "The name or text matches the domain, which is unverified."),
    "name_matches_address": (-1.0, "The sender's name matches its free mail address."),
    "name_matches_link": (-1.3, "The sender's name matches a link or the reply address."),
    "links_to_own_domain": (-0.9, "It links to the sender's own domain."),
    "many_links": (-1.1, "It has ten or more links, as newsletters do."),
    "mail_service": (-0.9, "A well-known mail service delivered it."),
    "in_thread": (-2.4, "It is a reply in a thread."),
    "discussion_list": (-1.2, "It came through a discussion list."),
    "relayed": (-0.5, "A verified mailing list or forwarder passed it on."),
    "authentication_failed": (1.1, "Your server found that the sender's address is forged."),
    "unauthenticated": (1.3, "Your server could not verify its sender."),
    "brand_from_other_domain": (3.0, "It uses a major brand's name, but not its domain."),
    "unrelated_name": (1.4, "The sender's name matches neither its domain nor its links."),
    "role_at_free_mail": (1.4, "It uses a department's name from a free mail address."),
    "reply_to_free_mail": (0.6, "Replies go to another address, at a free mail provider."),
    "reply_to_other_domain": (0.8, "Replies go to an unrelated domain."),
    "malformed_from": (2.1, "Its sender line is malformed, or has several addresses."),
    "uncommon_tld": (1.3, "The sender's domain has an ending that real mail seldom uses."),
    "uncommon_envelope": (1.0, "Its return address is at another domain, with an unusual ending."),
    "generated_address": (0.9, "The sender's address looks like random characters."),
    "decorated_name": (1.1, "The sender's name has emoji or symbols."),
    "obfuscated_header": (2.5, "The name or subject has disguised letters."),
    "undisclosed_recipients": (1.8, "It names no recipient other than its sender."),
    "recipient_in_subject": (1.1, "The subject contains the recipient's address."),
    "generated_subject": (1.1, "The subject contains random characters."),
    "high_priority": (0.5, "It is marked as urgent."),
    "few_foreign_links": (0.2, "Its few links all lead to unrelated domains."),
    "shortened_link": (1.2, "A shortened link hides where it leads."),
    "anonymous_link": (2.1, "A link leads to free hosting or a numeric address."),
    "uncommon_link_tld": (1.4, "A link leads to a domain with an unusual ending."),
    "unencrypted_link": (1.1, "A link leads to an unencrypted page."),
    "active_attachment": (1.5, "An attachment is a web page or a program."),
    "image_only": (0.4, "It is an image with almost no text."),
    "free_image_host": (1.4, "It shows an image from a free image host."),
    "html_without_text": (0.4, "It has no plain text version."),
}  # fmt: skip

# These depend on the user's examples. `classifier/evidence.py` gives their values.
CONTEXT_SIGNALS = {
    "similar_to_spam": "It resembles a spam that you received earlier.",
    "new_sender": "The sender is new to you, so it takes more evidence to move it.",
    "unfamiliar": "It is unlike your usual mail, but little else suggests spam.",
    "known_sender": "You have kept mail from this sender.",
    "spam_sender": "All earlier mail from this address was spam.",
    "restored_sender": "You marked earlier mail from this sender as not spam.",
    "junked_sender": "You marked earlier mail from this address as spam.",
    "forged_sender": "It claims to be from a sender that you know, but fails the check that their "
    "real mail always passes.",
    "authentication_lapsed": "It fails the sender check that mail from this sender usually passes.",
    "lookalike_domain": "Its domain imitates that of a sender that you know.",
    "copied_message": "It copies the mail of a sender that you know, but comes from a different "
    "domain.",
    "known_name": "It uses the name of a sender that you know, but comes from a different domain.",
}
FORGERY_SIGNALS = ("forged_sender", "lookalike_domain", "copied_message")
SUSPECT_SIGNALS = ("authentication_lapsed", "known_name")
IMPERSONATION_SIGNALS = (*FORGERY_SIGNALS, *SUSPECT_SIGNALS)
# The From address may belong to someone other than the sender.
FORGED_ADDRESS_SIGNALS = ("forged_sender", "authentication_lapsed", "authentication_failed")


@cache
def get_signal_token(name: str) -> int:
    return crc32(name.encode()) | _SIGNAL_GROUP_BITS


# The sender's name belongs to its domain.
ORGANIZATION_TOKENS = list(map(get_signal_token, ("name_matches_domain", "established_domain")))


@cache
def get_signal_texts() -> dict[int, str]:
    """Return the text of each signal's token."""
    names = (*PRIOR_SIGNALS, *CONTEXT_SIGNALS)
    return {get_signal_token(name): SIGNAL_PREFIX + name for name in names}


def describe_signal(token_text: str) -> str:
    """Return "" if `token_text` is not that of a signal."""
    if not token_text.startswith(SIGNAL_PREFIX):
        return ""
    name = token_text.removeprefix(SIGNAL_PREFIX)
    return CONTEXT_SIGNALS.get(name) or PRIOR_SIGNALS[name][1]
