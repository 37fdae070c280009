"""Fit the weights of the prior's signals, and print them beside those in `domain/signals.py`."""

import argparse
from collections import Counter
from pathlib import Path

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit

from benchmarks.corpus import load_messages, select_class
from benchmarks.modern import is_held_out, load_kinds
from junkward.domain.signals import PRIOR_INTERCEPT, PRIOR_SIGNALS, get_signal_token
from junkward.filtering.extraction import extract_features
from tests.support.synthetic import load_synthetic_messages

# No corpus is typical, so each weight is pulled towards the size that its reason suggests, and
# keeps its sign. The size is 1 unless it is listed here.
EXPECTED_SIZES = {
    2.5: "established_domain brand_from_other_domain obfuscated_header",
    2.3: "name_matches_domain",
    2.0: "malformed_from in_thread",
    1.5: "domain_in_text many_links authentication_failed unauthenticated uncommon_tld "
    "anonymous_link active_attachment",
    0.7: "few_foreign_links",
    0.5: "links_to_own_domain mail_service reply_to_other_domain unverified_agreement relayed "
    "discussion_list",
    0.3: "html_without_text unencrypted_link high_priority",
}
REGULARIZATION = 2.0
OLD_CORPUS_SAMPLE_SIZE = 4000


def load_sources(directory):
    """Yield each source's messages, whether they are spam, and their total weight."""
    modern = zip(load_messages(directory / "modern"), load_kinds(directory / "modern"), strict=True)
    by_kind = [(raw, kind) for (raw, _), kind in modern if not is_held_out(raw)]
    for kind, weight in (("list", 60), ("bulk", 150), ("spam", 150)):
        yield select_class(by_kind, kind), kind == "spam", weight
    synthetic = load_synthetic_messages("development")
    yield select_class(synthetic, False), False, 180
    yield select_class(synthetic, True), True, 90
    for name in ("spamassassin", "trec07"):
        messages = load_messages(directory / name)[:OLD_CORPUS_SAMPLE_SIZE]
        yield select_class(messages, False), False, 45
        yield select_class(messages, True), True, 30


def build_dataset(sources):
    tokens, rows, labels, weights = list(map(get_signal_token, PRIOR_SIGNALS)), [], [], []
    for raws, is_spam, total_weight in sources:
        batch = extract_features(raws)
        rows += [np.isin(tokens, batch.token_sets[index]) for index in range(len(batch))]
        labels += [is_spam] * len(batch)
        # A sender with many messages counts less for each.
        counts = Counter(sender.domain for sender in batch.senders if sender.domain)
        relative_weights = np.array([(counts[item.domain] or 1) ** -0.5 for item in batch.senders])
        weights += list(total_weight * relative_weights / relative_weights.sum())
    return np.array(rows, float), np.array(labels), np.array(weights)


def fit_weights(matrix, labels, row_weights):
    """Return the intercept, then the weights, of a logistic regression."""
    size_by_name = {name: size for size, names in EXPECTED_SIZES.items() for name in names.split()}
    signs = np.sign([weight for weight, _ in PRIOR_SIGNALS.values()])
    expected = signs * [size_by_name.get(name, 1) for name in PRIOR_SIGNALS]

    def compute_loss_and_gradient(values):
        log_odds, deviations = matrix @ values[1:] + values[0], values[1:] - expected
        loss = row_weights @ (np.logaddexp(0, log_odds) - labels * log_odds)
        residuals = row_weights * (expit(log_odds) - labels)
        gradient = np.append(residuals.sum(), matrix.T @ residuals + REGULARIZATION * deviations)
        return loss + REGULARIZATION / 2 * deviations @ deviations, gradient

    bounds = [(None, None), *((0, None) if sign > 0 else (None, 0) for sign in signs)]
    return minimize(compute_loss_and_gradient, np.append(0, expected), jac=True, bounds=bounds).x


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpora", type=Path, help="the directory of the three corpora")
    fitted = fit_weights(*build_dataset(load_sources(parser.parse_args().corpora)))
    current = {"(intercept)": PRIOR_INTERCEPT} | {k: v for k, (v, _) in PRIOR_SIGNALS.items()}
    print(f"{'signal':28} fitted  current")
    for (name, weight), fitted_weight in zip(current.items(), fitted, strict=True):
        print(f"{name:28}{fitted_weight:7.1f}{weight:9.1f}")


if __name__ == "__main__":
    main()
