"""Find an address's IMAP server from presets, autoconfig files, and MX and SRV records."""

import re
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any, NamedTuple
from xml.etree.ElementTree import Element, ParseError

import dns.exception
import dns.resolver
import requests
from defusedxml import ElementTree
from publicsuffixlist import PublicSuffixList

from junkward.config.providers import find_preset_by_address, find_preset_by_mx
from junkward.domain.choices import Security

TIMEOUT_SECONDS = 4
MAX_AUTOCONFIG_BYTES = 100_000
PRESET_SOURCE = "built in"

_HOST = re.compile(r"(?:[a-z0-9-]{1,63}\.)*[a-z0-9-]{1,63}")
_SECURITY_BY_SOCKET_TYPE = {"SSL": Security.TLS, "STARTTLS": Security.STARTTLS}


class DiscoveredServer(NamedTuple):
    host: str
    port: int
    security: Security
    user: str
    source: str


@dataclass(frozen=True)
class ServerDiscovery:
    """Requests contain only the domain, never the whole address."""

    domain_urls: tuple[str, ...] = (
        "https://autoconfig.{domain}/mail/config-v1.1.xml",
        "https://{domain}/.well-known/autoconfig/mail/config-v1.1.xml",
    )
    ispdb_url: str = "https://autoconfig.thunderbird.net/v1.1/{domain}"
    create_resolver: Callable[[], dns.resolver.Resolver] = dns.resolver.Resolver

    def find_server(self, address: str) -> DiscoveredServer | None:
        if preset := find_preset_by_address(address):
            user = address.partition("@")[0] if preset.is_user_local_part else address
            return DiscoveredServer(preset.host, 993, Security.TLS, user, PRESET_SOURCE)
        domain = address.rpartition("@")[2].lower()
        # Concurrent, so that all failures together cost one timeout. List order is precedence.
        with ThreadPoolExecutor(5) as pool:
            urls = (*self.domain_urls, self.ispdb_url)
            futures = [pool.submit(self._fetch_autoconfig, url, domain, address) for url in urls]
            futures.append(pool.submit(self._find_by_mx, domain, address))
            futures.append(pool.submit(self._find_by_srv, domain, address))
            return next(filter(None, (future.result() for future in futures)), None)

    def _fetch_autoconfig(self, url: str, domain: str, address: str) -> DiscoveredServer | None:
        try:
            url = url.format(domain=domain)
            with requests.get(url, timeout=TIMEOUT_SECONDS, stream=True) as response:
                response.raise_for_status()
                content = _read_content(response)
            if not all(hop.url.startswith("https:") for hop in (*response.history, response)):
                return None
            elements = ElementTree.fromstring(content).iterfind(".//incomingServer[@type='imap']")
        except (requests.RequestException, ParseError, ValueError):
            return None
        servers = filter(None, (_parse_incoming_server(element, address) for element in elements))
        return min(servers, key=lambda server: server.security is not Security.TLS, default=None)

    def _find_by_mx(self, domain: str, address: str) -> DiscoveredServer | None:
        if not (records := self._resolve_records(domain, "MX")):
            return None
        best_record = min(records, key=lambda record: record.preference)
        mx_host = str(best_record.exchange).lower().rstrip(".")
        if preset := find_preset_by_mx(mx_host):
            source = "the domain's MX record"
            return DiscoveredServer(preset.host, 993, Security.TLS, address, source)
        mx_domain = PublicSuffixList().privatesuffix(mx_host)
        return self._fetch_autoconfig(self.ispdb_url, mx_domain, address) if mx_domain else None

    def _find_by_srv(self, domain: str, address: str) -> DiscoveredServer | None:
        records = self._resolve_records(f"_imaps._tcp.{domain}", "SRV")
        for record in sorted(records, key=lambda record: record.priority):
            if _HOST.fullmatch(host := str(record.target).lower().rstrip(".")):
                source = "the domain's SRV record"
                return DiscoveredServer(host, record.port, Security.TLS, address, source)
        return None

    def _resolve_records(self, name: str, record_type: str) -> list[Any]:
        try:
            return list(self.create_resolver().resolve(name, record_type, lifetime=TIMEOUT_SECONDS))
        except (dns.exception.DNSException, OSError):
            return []


def _read_content(response: requests.Response) -> bytes:
    content, deadline = b"", time.monotonic() + TIMEOUT_SECONDS
    for chunk in response.iter_content(4096):
        content += chunk
        if len(content) > MAX_AUTOCONFIG_BYTES or time.monotonic() > deadline:
            break
    return content


def _parse_incoming_server(element: Element, address: str) -> DiscoveredServer | None:
    local_part, _, domain = address.rpartition("@")

    def get_value(tag: str) -> str:
        text = element.findtext(tag, "").strip().replace("%EMAILADDRESS%", address)
        return text.replace("%EMAILLOCALPART%", local_part).replace("%EMAILDOMAIN%", domain)

    host, port = get_value("hostname").lower(), get_value("port")
    security = _SECURITY_BY_SOCKET_TYPE.get(get_value("socketType"))
    if not (security and _HOST.fullmatch(host) and port.isdecimal()):
        return None
    user = get_value("username") or address
    return DiscoveredServer(host, int(port), security, user, "autoconfig")
