"""What is commonly known about widely used domains. None of it is derived from a corpus."""

from collections.abc import Sequence

from junkward.mail.domains import get_domain_label, get_top_level_domain


def _parse_set(words: str) -> frozenset[str]:
    return frozenset(words.split())


# Anyone can get an address at these. A label stands for that provider under any country's domain.
_FREE_MAIL_LABELS = _parse_set(
    "gmail googlemail outlook hotmail live msn yahoo ymail rocketmail aol icloud gmx protonmail "
    "yandex tutanota zohomail fastmail"
)
_FREE_MAIL_DOMAINS = _parse_set(
    "me.com mac.com mail.com email.com proton.me pm.me tuta.io tuta.com zoho.com hey.com duck.com "
    "web.de t-online.de freenet.de posteo.de mailbox.org orange.fr wanadoo.fr free.fr sfr.fr "
    "laposte.net libero.it virgilio.it alice.it tiscali.it mail.ru bk.ru list.ru inbox.ru "
    "rambler.ru ukr.net seznam.cz centrum.cz wp.pl o2.pl onet.pl interia.pl qq.com 163.com 126.com "
    "sina.com foxmail.com naver.com daum.net hanmail.net rediffmail.com uol.com.br bol.com.br "
    "terra.com.br comcast.net verizon.net att.net sbcglobal.net cox.net charter.net earthlink.net "
    "btinternet.com sky.com virginmedia.com bigpond.com shaw.ca rogers.com ziggo.nl kpnmail.nl "
    "telenet.be bluewin.ch sapo.pt posteo.net mailfence.com runbox.com disroot.org riseup.net "
    "startmail.com hushmail.com aim.com mozmail.com simplelogin.com simplelogin.co anonaddy.me"
)
# These send for their customers, under the customer's name.
_PLATFORM_DOMAINS = _parse_set(
    "stripe.com squareup.com square.com shopify.com shopifyemail.com paypal.com intuit.com "
    "xero.com freshbooks.com waveapps.com bill.com paddle.com gumroad.com lemonsqueezy.com "
    "chargebee.com recurly.com fastspring.com sumup.com zettle.com gocardless.com mollie.com "
    "klarna.com toasttab.com clover.com docusign.net docusign.com hellosign.com adobesign.com "
    "pandadoc.net eventbrite.com lu.ma meetup.com calendly.com acuityscheduling.com "
    "mindbodyonline.com opentable.com resy.com booking.com airbnb.com etsy.com ebay.com "
    "squarespace.com squarespace.info wix.com wixemails.com wordpress.com substack.com beehiiv.com "
    "ghost.io medium.com patreon.com kickstarter.com github.com gitlab.com atlassian.net slack.com "
    "notion.so zoom.us linkedin.com facebookmail.com google.com dropbox.com dropboxmail.com "
    "wetransfer.com surveymonkeyuser.com typeform.com jotform.com qualtrics-survey.com "
    "trustpilotmail.com narvar.com aftership.com myworkday.com greenhouse-mail.io lever.co "
    "govdelivery.com ccsend.com mailchimpapp.com"
)
# A free trial gives a subdomain of these, so a sender there is neither vetted nor the operator.
_TENANT_DOMAINS = _parse_set(
    "onmicrosoft.com firebaseapp.com zendesk.com freshdesk.com zohodesk.com helpscoutapp.com "
    "intercom-mail.com googlegroups.com groups.io amazonses.com sendgrid.net mailgun.org "
    "brevosend.com mlsender.net"
)
# These deliver mail and track its links for paying customers.
_MAIL_SERVICE_DOMAINS = _parse_set(
    "sendgrid.net amazonses.com awstrack.me mailgun.org mailgun.net mandrillapp.com mcsv.net "
    "mcdlv.net rsgsv.net list-manage.com mtasv.net pstmrk.it sparkpostmail.com spgo.io mailjet.com "
    "mjt.lu sendibt2.com sendibt3.com klaviyomail.com klclick.com klclick1.com hubspotemail.net "
    "hubspotlinks.com exacttarget.com exct.net salesforce.com constantcontact.com rs6.net "
    "createsend.com convertkit-mail.com customeriomail.com mktomail.com emarsys.net"
)
_IMAGE_HOSTS = (
    "imgur.com", "ibb.co", "postimg.cc", "imgbox.com", "upload.wikimedia.org", "pbs.twimg.com",
    "pinimg.com", "tbn0.gstatic.com",
)  # fmt: skip
_URL_SHORTENERS = _parse_set(
    "bit.ly t.co tinyurl.com is.gd v.gd cutt.ly rb.gy ow.ly buff.ly rebrand.ly shorturl.at t.ly "
    "tiny.cc goo.gl s.id lnkd.in qrco.de"
)
# Anyone can publish a page under these, without a domain of their own.
_ANONYMOUS_HOSTS = (
    "storage.googleapis.com", "firebasestorage.googleapis.com", ".appspot.com", ".web.app",
    ".firebaseapp.com", ".page.link", ".run.app", ".cloudfunctions.net", "script.google.com",
    "sites.google.com", ".blogspot.com", ".core.windows.net", ".azurewebsites.net", ".pages.dev",
    ".workers.dev", ".r2.dev", ".netlify.app", ".vercel.app", ".herokuapp.com", ".glitch.me",
    ".weebly.com", ".weeblysite.com", ".wixsite.com", ".webflow.io", ".duckdns.org", ".ddns.net",
    ".digitaloceanspaces.com", ".linodeobjects.com", ".amazonaws.com", "ipfs.io", ".dweb.link",
    "telegra.ph",
)  # fmt: skip
# Country domains count as established, except those that were given away.
_ESTABLISHED_TLDS = _parse_set(
    "com org net edu gov mil int app dev aero bank coop museum health example test invalid"
)
_FREE_COUNTRY_TLDS = _parse_set("tk ml ga cf gq pw su cc")
_GOVERNMENT_SUFFIXES = ("gov", "mil", "gouv", "gob", "govt", "gc", "admin")

# Brands that phishing imitates worldwide. The second kind are also surnames or ordinary words.
_DISTINCTIVE_BRANDS = _parse_set(
    "microsoft office365 onedrive sharepoint icloud google gmail amazon netflix spotify facebook "
    "instagram whatsapp linkedin docusign dropbox wetransfer paypal venmo zelle mastercard "
    "americanexpress wellsfargo bankofamerica citibank hsbc barclays coinbase binance metamask dhl "
    "fedex usps royalmail mcafee geeksquad walmart costco homedepot ikea lidl aldi ebay temu "
    "marriott"
)
_BRANDS = _DISTINCTIVE_BRANDS | _parse_set(
    "apple outlook meta adobe disney chase santander ledger ups dpd norton lowes irs hmrc"
)
# The brands' own domains whose labels are not simply the brand.
_SECOND_DOMAINS = _parse_set(
    "microsoftonline.com office.com office365.com sharepointonline.com azure.com amazonaws.com "
    "aexp.com youtube.com paypal-communication.com jpmorgan.com citi.com fb.com metamail.com"
)
# Words that name a role or a kind of notice, and so do not identify a sender.
GENERIC_NAME_WORDS = _parse_set(
    "com net org www inc ltd llc gmbh team support service services customer "
    "care help desk helpdesk center centre account accounts security billing payment payments mail "
    "email info news newsletter notice notification notifications alert alerts update updates "
    "noreply reply admin administrator online official department dept rewards reward offer offers "
    "deals member membership delivery express shipping order orders store shop app cloud storage "
    "wallet verification"
)


def is_free_mail(domain: str) -> bool:
    return domain in _FREE_MAIL_DOMAINS or (
        get_domain_label(domain) in _FREE_MAIL_LABELS and not has_uncommon_tld(domain)
    )


def is_established(domain: str) -> bool:
    """Return True if `domain` is that of a large platform, a major brand or a government."""
    if domain in _PLATFORM_DOMAINS or domain in _SECOND_DOMAINS or _is_government_domain(domain):
        return True
    return domain.removesuffix(".com") in _BRANDS and not is_free_mail(domain)


def is_platform(domain: str) -> bool:
    return domain in _PLATFORM_DOMAINS


def is_tenant_domain(domain: str) -> bool:
    return domain in _TENANT_DOMAINS or is_anonymous_host(domain)


def is_shared_domain(domain: str) -> bool:
    """Return True if unrelated senders have addresses at `domain`."""
    return is_free_mail(domain) or domain in _PLATFORM_DOMAINS or domain in _TENANT_DOMAINS


def _is_government_domain(domain: str) -> bool:
    *_, second_level, top_level = f"..{domain}".split(".")
    is_under_country = len(top_level) == 2 and domain.count(".") > 1
    return top_level in ("gov", "mil") or (
        is_under_country and second_level in _GOVERNMENT_SUFFIXES
    )


def is_mail_service(domain: str) -> bool:
    return domain in _MAIL_SERVICE_DOMAINS


def is_image_host(host: str) -> bool:
    return host.endswith(_IMAGE_HOSTS)


def is_url_shortener(domain: str) -> bool:
    return domain in _URL_SHORTENERS


def is_anonymous_host(host: str) -> bool:
    return host.endswith(_ANONYMOUS_HOSTS) or host.partition(":")[0].replace(".", "").isdigit()


def is_country_domain(domain: str) -> bool:
    """Exclude the country domains that are typos of `com`."""
    return len(tld := get_top_level_domain(domain)) == 2 and tld not in ("co", "cm", "om")


def has_uncommon_tld(domain: str) -> bool:
    tld = get_top_level_domain(domain)
    if len(tld) == 2:
        return tld in _FREE_COUNTRY_TLDS
    return tld.isalpha() and tld not in _ESTABLISHED_TLDS


def find_brand(words: Sequence[str]) -> str:
    """Return the brand that the words of a display name claim to be, or ""."""
    name = "".join(word for word in words if word not in GENERIC_NAME_WORDS)
    prefixes = ("".join(words[:count]) for count in (1, 2, 3))
    return (
        name
        if name in _BRANDS
        else next((item for item in prefixes if item in _DISTINCTIVE_BRANDS), "")
    )
