"""Who may use the dashboard, what it may change, and the commands that serve it."""

import socket
import subprocess
from contextlib import closing

import pytest
import requests

from junkward.dashboard.server import DashboardServer
from junkward.dashboard.tokens import TokenStore, format_url
from tests.support.installation import wait_until
from tests.support.messages import create_spam


@pytest.fixture(autouse=True)
def disable_http_proxy(monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1,localhost")


@pytest.fixture
def tokens():
    return TokenStore()


@pytest.fixture
def url(synced_installation, tokens):
    with (
        synced_installation.open_application() as application,
        closing(DashboardServer(application, tokens, 0, "--port")) as server,
    ):
        yield format_url(server.port, tokens.get_token())


def test_request_requires_the_token_host_and_origin(synced_installation, imap_user, tokens, url):
    spam = imap_user.append_message(create_spam())
    short_id = synced_installation.sync_accounts().run_json("log")[0]["id"]
    label_url, root_url = f"{url}label-message", url.rsplit("/", 2)[0]
    form = {"label": "not spam", "message": 1, "fingerprint": short_id, "origin": "//bad.test"}
    responses = [
        requests.get(root_url),
        requests.get(f"{root_url}/guéss/"),
        requests.get(url, headers={"Host": "bad.test"}),
        requests.get(url, headers={"Host": "localhost.bad.test"}),
        requests.post(label_url, form, headers={"Origin": "http://bad.test"}),
        requests.post(label_url, form, headers={"Origin": "http://127.0.0.1:1"}),
        requests.post(label_url, form, headers={"Sec-Fetch-Site": "cross-site"}),
    ]
    assert {response.status_code for response in responses} == {403}
    assert imap_user.find_mailboxes(spam) == ["Junk"]
    login_url = f"{root_url}/{tokens.create_login_token()}/"
    assert [requests.get(login_url).status_code for _ in range(2)] == [200, 403]

    tunnel = {"Host": "localhost:9000", "Origin": "http://localhost:9000"}
    for _ in range(2):
        response = requests.post(label_url, form, headers=tunnel, allow_redirects=False)
    assert response.headers["Location"].startswith(f"/{tokens.get_token()}/")
    assert "default-src 'none'" in response.headers["Content-Security-Policy"]
    assert imap_user.find_mailboxes(spam) == ["INBOX"]
    assert len(synced_installation.run_json("log")) == 2


def test_only_allowlisted_settings_and_valid_values_are_saved(synced_installation, url):
    config = synced_installation.paths.config_file.read_text()
    for key, value, account in [
        ("password_command", "true", "home"),
        ("host", "localhost", "home"),
        ("serve", "true", ""),
        ("mode", "watch", "unknown"),
        ("caution", 'bold"\nserve = true', ""),
    ]:
        form = {"key": key, "value": value, "account": account}
        response = requests.post(f"{url}save-setting", form)
        assert 'class="toast error"' in response.text
        assert "toast" not in requests.get(response.url).text
    assert synced_installation.paths.config_file.read_text() == config


def test_daemon_serves_one_url_until_its_token_is_reset(synced_installation):
    def get_url(*flags):
        output = synced_installation.run_command("dashboard", "--no-browser", *flags).stdout
        return next(word for word in output.split() if word.startswith("http://"))

    with socket.create_server(("127.0.0.1", 0)) as occupant:
        port = occupant.getsockname()[1]
        synced_installation.update_settings(dashboard=True, dashboard_port=port)
        with synced_installation.run_daemon():
            wait_until(lambda: "cannot listen" in synced_installation.read_log())
            assert "dashboard_port" in synced_installation.run_command("status", status=1).stdout
            occupant.close()
            wait_until(lambda: "Serving the dashboard" in synced_installation.read_log())
            first_url = get_url()
    with synced_installation.run_daemon():
        wait_until(lambda: synced_installation.read_log().count("Serving the dashboard") == 2)
        assert "Filtering" in requests.get(first_url).text
        second_url = get_url("--reset-token")
        assert [requests.get(url).status_code for url in (first_url, second_url)] == [403, 200]
    assert first_url.split("/")[-2] not in synced_installation.read_log()


@pytest.mark.parametrize(
    ("arguments", "path", "expected"),
    [
        (["dashboard"], "", "No account yet"),
        (["demo", "--dashboard"], "history?q=statement", "Moved to Junk. Its domain imitates"),
    ],
)
def test_command_serves_the_dashboard_until_terminated(
    empty_installation, arguments, path, expected
):
    command = [*empty_installation.command, *arguments, "--no-browser"]
    environment = empty_installation.environment
    with subprocess.Popen(command, env=environment, stdout=subprocess.PIPE, text=True) as server:
        try:
            url = next(line.split()[-1] for line in server.stdout if "http://127.0.0.1" in line)
            assert expected in requests.get(url + path).text
        finally:
            server.terminate()
        assert server.wait(15) == 0
