"""The dashboard in Chromium, with two accounts on Dovecot."""

import re
import threading
from contextlib import closing

import pytest
from selenium.webdriver import ActionChains, Keys

from junkward.dashboard.server import DashboardServer
from junkward.dashboard.tokens import TokenStore, format_url
from junkward.util.durations import DAY
from junkward.util.locks import acquire_daemon_lock
from tests.support.browser import CHROMIUM_PATH, DRIVER_PATH, start_headless_chromium
from tests.support.dashboard_page import DashboardPage
from tests.support.imap_user import ImapUser
from tests.support.installation import wait_until
from tests.support.messages import (
    create_borderline_spam,
    create_ham,
    create_spam,
    create_unsure,
)

HOSTILE_HTML = '<img src="/tracker.png"><script>document.title="owned"</script>'


@pytest.fixture(scope="module")
def browser(skip_or_fail):
    if not (CHROMIUM_PATH and DRIVER_PATH):
        skip_or_fail("Chromium and its driver are not installed")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("no_proxy", "127.0.0.1,localhost")
        with start_headless_chromium() as driver:
            yield driver


@pytest.fixture
def second_user(synced_installation, dovecot_factory):
    user = ImapUser(dovecot_factory())
    synced_installation.add_account(user).sync_accounts()
    return user


@pytest.fixture
def page(synced_installation, second_user, browser):
    tokens = TokenStore()
    with (
        synced_installation.open_application() as application,
        closing(DashboardServer(application, tokens, 0, "--port")) as server,
    ):
        yield DashboardPage(browser, format_url(server.port, tokens.get_token()))
        browser.get("about:blank")


def deliver_unsure(installation, user, count):
    """Return the messages in the order of the queue, in which the first is "Offer 1"."""
    messages = [create_unsure(Subject=f"Offer {number}") for number in range(1, count + 1)]
    user.append_messages(messages[::-1])
    installation.sync_accounts()
    return messages


def test_keys_act_on_the_selected_row_and_keep_it(synced_installation, second_user, page):
    messages = deliver_unsure(synced_installation, second_user, 25)
    page.open_path().press_keys("j" * 20 + "s")
    assert second_user.find_mailboxes(messages[20]) == ["Junk"]
    assert page.get_text(".selected .subject") == "Offer 21"
    assert page.get_scroll_position() > 0
    assert "Undo" in page.get_text("#notice")
    page.press_keys("n")
    assert len(second_user.list_messages("INBOX")) == 25
    assert synced_installation.get_label(messages[20]) == "explicit ham"
    assert synced_installation.count_examples() == (0, 1)

    page.press_keys("ke")
    wait_until(lambda: "/message/" in page.browser.current_url)
    page.browser.back()
    wait_until(lambda: page.get_text(".selected .subject") == "Offer 20")

    page.open_path("?page=1")
    while page.browser.switch_to.active_element.text != "Offer 3":
        page.press_keys(Keys.TAB)
    page.press_keys("s")
    assert [message.raw for message in second_user.list_messages("Junk")] == [messages[2]]
    page.browser.refresh()
    page.press_keys("n")
    assert synced_installation.count_examples() == (1, 1)


@pytest.mark.parametrize(
    ("create_message", "mailbox", "key", "target"),
    [
        (create_unsure, "INBOX", "s", "Junk"),
        (create_borderline_spam, "INBOX", "n", "INBOX"),
        (create_ham, "Junk", "n", "INBOX"),
    ],
)
def test_undo_restores_the_mailbox_keywords_label_counts_and_queue(
    synced_installation, imap_user, page, create_message, mailbox, key, target
):
    def get_state():
        synced_installation.sync_accounts()
        page.open_path()
        return (
            imap_user.find_mailboxes(message),
            imap_user.get_flags(message),
            synced_installation.get_label(message),
            page.get_texts("#metrics dd, #queue .item .text"),
        )

    message = imap_user.append_message(create_message(Subject="Close call"), mailbox)
    initial_state = get_state()
    page.press_keys(key)
    assert imap_user.find_mailboxes(message) == [target]
    assert re.search(f"(?si)Close call.*now in (the )?{target}.*Undo", page.get_text("#notice"))
    synced_installation.sync_accounts()
    page.click_element("#notice .undo")
    assert "Undone" in page.get_text("#notice")
    assert get_state() == initial_state


def test_notice_names_the_mailbox_of_mail_that_is_not_moved(synced_installation, imap_user, page):
    deleted, kept = deliver_unsure(synced_installation, imap_user, 2)
    imap_user.move_message(deleted, "Trash")
    synced_installation.sync_accounts()
    page.open_path()
    synced_installation.update_account(mode="watch")
    page.press_keys("s")
    assert "now in the Inbox. Watch mode moves nothing" in page.get_text("#notice")
    synced_installation.update_account(mode="move")
    page.press_keys("jn")
    assert "now in Trash" in page.get_text("#notice")
    synced_installation.update_account(mode="wach")
    page.press_keys("ks")
    assert "the config has an error" in page.get_text("#notice")
    assert imap_user.find_mailboxes(deleted, kept) == ["Trash", "INBOX"]


def test_health_heads_every_page_and_goes_stale(synced_installation, page, shift_clock):
    with acquire_daemon_lock(synced_installation.directory):
        assert page.open_path().get_text(".health.ok h2").startswith("Filtering")
    assert page.open_path().get_text(".health.warning h2") == "Not running"
    shift_clock(3.1 * DAY)
    page.browser.execute_script("document.dispatchEvent(new Event('visibilitychange'))")
    wait_until(lambda: page.get_text(".health.error h2") == "Not filtering")
    for path in ("history", "settings", "sender?address=a@b.test", "missing", ""):
        assert "last sync 3 days ago" in page.open_path(path).get_text("main > .health:first-child")
        assert not re.search(r"`|\bnever\.|\b1 [a-z]+s\b", page.get_text("main"))
    assert page.get_texts("#accounts .badge") == ["Stale", "Stale"]


def test_history_shows_and_filters_the_current_label_and_location(
    synced_installation, imap_user, second_user, page
):
    def search_subjects(query):
        return page.open_path(f"history?{query}").get_texts("a.subject")

    synced_installation.update_settings(block=["ads.test"])
    restored = imap_user.append_message(create_spam(Subject="Your parcel is on its way"))
    second_user.append_message(create_ham(Subject="Blocked", From="news@ads.test"))
    missed = second_user.append_message(create_ham(Subject="A parcel, long on the way"))
    synced_installation.sync_accounts()
    imap_user.move_message(restored, "Archive")
    synced_installation.sync_accounts()
    assert search_subjects("label=corrected") == ["Your parcel is on its way"]
    assert page.get_text(".badge") == "Marked not spam"
    assert "It is now in Archive" in page.get_text(".summary")
    assert search_subjects("label=spam") == search_subjects("location=junk") == ["Blocked"]
    assert page.get_text(".badge.spam") == "Blocked"
    assert search_subjects("account=home&location=filed") == ["Your parcel is on its way"]

    page.open_path("history").press_keys("/WAY parcel\n")
    wait_until(lambda: "q=WAY" in page.browser.current_url)
    button = page.find_element(".item:nth-of-type(2) button.spam")
    ActionChains(page.browser, duration=0).double_click(button).perform()
    page.wait_until_idle()
    assert second_user.find_mailboxes(missed) == ["Junk"]
    assert page.get_texts(".badge") == ["Marked not spam", "Marked spam"]
    page.browser.refresh()
    assert (len(page.get_texts(".item")), page.get_text("#notice")) == (2, "")
    actions = [entry["action"] for entry in synced_installation.run_json("log", "long")]
    assert actions == ["kept", "learnt spam"]


def test_queue_is_counted_and_paged_without_skipping(synced_installation, imap_user, page):
    deliver_unsure(synced_installation, imap_user, 61)
    assert page.open_path().get_text("#count") == "61 messages"
    assert page.open_path("?page=9").get_text(".pager .muted") == "51 to 61 of 61"
    assert page.open_path("history?page=9").get_text(".pager .muted") == "51 to 61 of 61"
    page.open_path().press_keys("sjn")
    assert page.get_text("#count") == "59 messages"
    page.click_element("[rel=next]")
    assert page.get_texts("a.subject") == [f"Offer {number}" for number in range(51, 62)]


def test_every_page_is_legible_on_a_phone_and_shows_mail_as_text(
    synced_installation, imap_user, page
):
    subject, address = f"{HOSTILE_HTML} {'W' * 90} end", f"{'long' * 15}@{'sub.' * 9}example.org"
    synced_installation.update_settings(allow=["x" * 60 + ".test"])
    imap_user.append_message(create_unsure(Subject=subject, From=f'"{"N" * 400}" <{address}>'))
    imap_user.append_messages([create_ham(), create_spam()])
    messages = deliver_unsure(synced_installation, imap_user, 5)
    page.set_viewport(320, 640)
    page.open_path()
    assert page.get_texts("a.subject")[-1] == subject
    assert page.get_texts(".sender")[-1] == address
    page.click_element(".item:nth-of-type(5) .summary")
    position = page.get_scroll_position()
    page.press_keys("s")
    assert imap_user.find_mailboxes(messages[4]) == ["Junk"]
    assert page.get_scroll_position() == pytest.approx(position, abs=150)
    assert position > 500
    links = [page.find_element(f".item:last-of-type {s}") for s in ("a.subject", ".sender")]
    paths = [link.get_attribute("href").removeprefix(page.url) for link in links]
    for path in (None, "history", "settings", *paths):
        if path:
            page.open_path(path)
        assert page.find_overflowing_elements() == []
        for scheme in ("dark", "light"):
            page.set_color_scheme(scheme)
            assert page.find_low_contrast_texts() == []
        assert not page.get_texts("main img, main script")


def test_hung_server_shows_a_busy_state_and_blocks_no_other_account(
    synced_installation, imap_user, second_user, proxy, page
):
    (second,) = deliver_unsure(synced_installation, second_user, 1)
    (first,) = deliver_unsure(synced_installation, imap_user, 1)
    is_released = threading.Event()
    proxy.intercept_command = lambda _: not is_released.wait(30)
    page.open_path().find_element("body").send_keys("s")
    assert "Working" in page.get_text("#notice")
    assert len(page.get_texts("[aria-busy]")) == 1
    page.find_element("body").send_keys("js")
    wait_until(lambda: page.get_texts(".item[data-row] .badge") == ["Unsure", "Marked spam"])
    assert second_user.find_mailboxes(second) + imap_user.find_mailboxes(first) == ["Junk", "INBOX"]
    is_released.set()
    page.wait_until_idle()
    assert imap_user.find_mailboxes(first) == ["Junk"]


def test_sender_and_settings_pages_change_what_is_filtered(
    synced_installation, imap_user, second_user, page
):
    def deliver_message(user, raw):
        user.append_message(raw)
        synced_installation.sync_accounts()
        return user.find_mailboxes(raw)[0]

    deliver_message(imap_user, create_ham(From="News <news@shop.test>"))
    page.open_path("history").click_element(".sender")
    page.click_element("#sender button.spam")
    assert "Blocked." in page.get_text("#sender")
    assert deliver_message(second_user, create_ham(From="news@shop.test")) == "Junk"
    page.click_element("#sender button.ham")
    assert deliver_message(imap_user, create_spam(From="news@shop.test")) == "INBOX"

    page.open_path("settings").click_element("#allow-entries button")
    assert deliver_message(imap_user, create_spam(From="news@shop.test")) == "Junk"
    page.find_element("[name=entry]").send_keys("not an address\n")
    page.wait_until_idle()
    assert "is no entry" in page.get_text("#notice .error")
    page.click_element("[value=cautious]")
    assert deliver_message(imap_user, create_borderline_spam()) == "INBOX"
    page.click_element("form:has([value=home1]) [value=watch]")
    assert page.get_texts("[aria-pressed=true] strong") == ["Cautious", "Move", "Watch", "Weekly"]
    assert deliver_message(second_user, create_spam()) == "INBOX"
    page.click_element("[name=hours]")
    assert deliver_message(imap_user, waiting := create_spam()) == "INBOX"
    page.click_element("#health button")
    synced_installation.sync_accounts()
    assert imap_user.find_mailboxes(waiting) == ["Junk"]
