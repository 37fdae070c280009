"""Discovery against a web server and a name server of our own, on loopback."""

import socketserver
import threading

import dns.message
import dns.resolver
import dns.rrset
import pytest
import trustme

from junkward.config.discovery import ServerDiscovery
from tests.support.https import run_http_server


def create_autoconfig(host, *socket_types):
    servers = "".join(
        "<incomingServer "
        f'type="imap"><hostname>{host}</hostname><port>{993 if kind == "SSL" else 143}</port>'
        f"<socketType>{kind}</socketType><username>%EMAILLOCALPART%</username></incomingServer>"
        for kind in socket_types
    )
    return f"<clientConfig><emailProvider>{servers}</emailProvider></clientConfig>"


PAGES = {
    "/own/own.example": create_autoconfig("mail.%EMAILDOMAIN%", "STARTTLS", "SSL"),
    "/directory/own.example": create_autoconfig("second.example", "SSL"),
    "/own/plain.example": create_autoconfig("mail.plain.example", "plain"),
    "/own/broken.example": "<html>",
    "/directory/hoster.example": create_autoconfig("imap.hoster.example", "STARTTLS"),
    "/directory/hoster.co.uk": create_autoconfig("imap.hoster.example", "SSL"),
    "/own/entity.example": '<!DOCTYPE a [<!ENTITY b "c">]>'
    + create_autoconfig("mail.example", "SSL"),
}
RECORDS = {
    ("workspace.example.", "MX"): "1 aspmx.l.google.com.",
    ("lookalike.example.", "MX"): "1 notgoogle.com.",
    ("hosted.example.", "MX"): "10 mx3.hoster.example.",
    ("british.example.", "MX"): "10 mx.hoster.co.uk.",
    ("_imaps._tcp.srv.example.", "SRV"): "0 1 9993 mail.srv.example.",
    ("_imaps._tcp.broken.example.", "SRV"): "0 0 0 .",
}


class NameServer(socketserver.BaseRequestHandler):
    def handle(self):
        response = dns.message.make_response(dns.message.from_wire(self.request[0]))
        name, kind = str(response.question[0].name), response.question[0].rdtype.name
        if record := RECORDS.get((name, kind)):
            response.answer.append(dns.rrset.from_text(name, 60, "IN", kind, record))
        self.request[1].sendto(response.to_wire(), self.client_address)


@pytest.fixture
def discovery(tmp_path, monkeypatch):
    authority = trustme.CA()
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    authority.issue_cert("127.0.0.1").private_key_and_cert_chain_pem.write_to_path(
        tmp_path / "web.pem"
    )
    monkeypatch.setenv("REQUESTS_CA_BUNDLE", str(tmp_path / "ca.pem"))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with (
        run_http_server(
            lambda path, _: (200, PAGES[path]) if path in PAGES else (404, ""), tmp_path / "web.pem"
        ) as url,
        socketserver.UDPServer(("127.0.0.1", 0), NameServer) as dns_server,
    ):
        threading.Thread(target=dns_server.serve_forever, args=[0.05], daemon=True).start()
        resolver = dns.resolver.Resolver(configure=False)
        resolver.port, resolver.nameservers = dns_server.server_address[1], ["127.0.0.1"]
        yield ServerDiscovery(
            (url + "/own/{domain}",), url + "/directory/{domain}", lambda: resolver
        )
        dns_server.shutdown()


@pytest.mark.parametrize(
    ("domain", "expected"),
    [
        ("icloud.com", ("imap.mail.me.com", 993, "tls", "me")),
        ("hotmail.co.uk", ("outlook.office365.com", 993, "tls", "me@hotmail.co.uk")),
        ("own.example", ("mail.own.example", 993, "tls", "me")),
        ("workspace.example", ("imap.gmail.com", 993, "tls", "me@workspace.example")),
        ("hosted.example", ("imap.hoster.example", 143, "starttls", "me")),
        ("srv.example", ("mail.srv.example", 9993, "tls", "me@srv.example")),
        ("british.example", ("imap.hoster.example", 993, "tls", "me")),
        ("entity.example", None),
        ("plain.example", None),
        ("broken.example", None),
        ("lookalike.example", None),
        ("outlook.bad.example", None),
    ],
)
def test_server_is_discovered(discovery, domain, expected):
    server = discovery.find_server(f"me@{domain}")
    assert (server and server[:4]) == expected
