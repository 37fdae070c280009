"""Count the round trips of the daemon's work, through a proxy that delays each of them."""

import time

from tests.support.installation import wait_until


def measure_notification(user, proxy, spam):
    """Deliver `spam` to an idle daemon. Return the round trips and seconds until Junk."""
    samples = []

    def record_response(line):
        is_notification = line.endswith(b" EXISTS\r\n") and proxy.commands[-1] == "IDLE"
        if (is_notification and not samples) or (samples and b"COPYUID" in line):
            samples.append((proxy.round_trip_count, time.perf_counter()))
        return line

    wait_until(lambda: proxy.commands[-1:] == ["IDLE"])
    proxy.rewrite_response = record_response
    user.append_message(spam)
    wait_until(lambda: len(samples) > 1)
    (first_count, start), (last_count, end) = samples[:2]
    return last_count - first_count, end - start
