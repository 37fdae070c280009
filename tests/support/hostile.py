"""Messages that exceed every parsing limit."""

_HTML = b"Content-Type: text/html\n\n"
_MIXED = b"Content-Type: multipart/mixed; boundary=b\n\n"

PATTERNS = {
    "one header": (b"Subject: ", b"=?utf-8?b?eA==?= "),
    "adjacent encoded words": (b"Subject: ", b"=?a?b?eA?==?a?q?"),
    "open encoded words": (_MIXED + b"--b\nContent-Type: a/b; name=", b"- (c) =??"),
    "many headers": (b"", b"Received: from a (b [1.2.3.4]) by c.example\n"),
    "many addresses": (b"From: ", b'"a(@b.'),
    "many parts": (_MIXED, b"--b\n\n"),
    "part headers": (_MIXED + b"--b\n", b"a:\n"),
    "deep messages": (b"", b"Content-Type: message/rfc822\n\n"),
    "invalid base64": (b"Content-Transfer-Encoding: base64\n\n", b"aa=!"),
    "one word": (b"Subject: x\n\n", b"a"),
    "accents": (b"Subject: x\n\na", "\u0316\u0301".encode()),
    "ligatures": (b"Subject: x\n\n", "\ufdfa中а".encode()),
    "links": (b"Subject: x\n\n", b"http://a.b "),
    "open tags": (_HTML, b"<a "),
    "nested tags": (_HTML, b"<div hidden><b style='font-size:0'>"),
    "comments": (_HTML, b"<!--<style"),
    "entities": (_HTML + b"&#", b"9"),
    "ampersands": (_HTML, b"&aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa"),
    "attributes": (_HTML + b"<a ", b"href=class='"),
    "result comments": (b"Authentication-Results: a; spf=pass ", b'(\\"(; '),
    "many results": (b"", b"Authentication-Results: a; spf=pass\nReceived: x\n"),
    "many authors": (b"", b"From: a@b.example, <c\n"),
    "long name": (b"From: ", b"aB1 "),
    "subject words": (b"Subject: ", b"aIaaI"),
    "unterminated parts": (_MIXED, b"--b\nContent-Type: text/plain\nx y\n"),
    "unmatched end tags": (_HTML + b"<p hidden>", b"<i>x</b>"),
    "class lists": (_HTML + b"<style>.a{color:#fff}</style><p class='", b"a "),
    "marks": (b"Subject: x\n\n", "a\u064b \u064b".encode()),
    "backgrounds": (_HTML + b"<p ", b" bgcolor=red"),
    "open quotes": (_HTML + b"<p ", b"' style"),
    "styles": (_HTML + b"<style>", b"@media a{b{"),
    "media rules": (_HTML + b"<style>@media a{", b"@media "),
}


def create_hostile_message(name, size):
    prefix, unit = PATTERNS[name]
    return prefix + unit * (size // len(unit)) + b">"
