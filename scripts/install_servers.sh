#!/usr/bin/env bash
# Unpacks Debian 12's Cyrus and Courier IMAP servers into .servers/ for the tests. They conflict
# with Dovecot and with each other, so only their libraries are installed system-wide.
set -euo pipefail
cd "$(dirname "$0")/.."

libraries=(
    libcourier-unicode4 libgdbm6 libglib2.0-0 libical3 libicu72 libidn12 libjansson4 libkrb5-3
    libpcre3 libpq5 libsasl2-2 libsasl2-modules libsasl2-modules-db libsqlite3-0 libssl3 libwrap0
    libxapian30 libxml2
)
cyrus_packages=(cyrus-common cyrus-imapd sasl2-bin)
courier_packages=(courier-authlib courier-base courier-imap gamin libgamin0)

missing=()
for package in "${libraries[@]}"; do
    dpkg-query -W -f '${Status}' "$package" 2>/dev/null | grep -q 'ok installed' || missing+=("$package")
done
stamp="installed-$(cksum <scripts/install_servers.sh | cut -d' ' -f1)"
[[ -e .servers/$stamp && ${#missing[@]} == 0 ]] && exit

as_root=()
((EUID == 0)) || as_root=(sudo)
"${as_root[@]}" apt-get update -qq
if ((${#missing[@]})); then
    "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
        apt-get install -y -qq --no-install-recommends --no-remove "${missing[@]}"
fi

staging_directory=$(mktemp -d)
trap 'rm -rf "$staging_directory"' EXIT
chmod 755 "$staging_directory"

unpack_packages() {
    local output_directory=$staging_directory/servers/$1 download_directory=$staging_directory/$1
    shift
    mkdir -p "$output_directory" "$download_directory"
    # As root, apt downloads as the user _apt.
    ((EUID != 0)) || chown _apt "$download_directory"
    (cd "$download_directory" && apt-get download -qq "$@")
    for archive in "$download_directory"/*.deb; do
        dpkg-deb -x "$archive" "$output_directory"
    done
}
unpack_packages cyrus "${cyrus_packages[@]}"
unpack_packages courier "${courier_packages[@]}"

# The path of Courier's authentication socket is compiled in. A relative path of the same length
# gives each instance its own socket, below its working directory.
auth_library=$(realpath "$staging_directory/servers/courier/usr/lib/libcourierauth.so.0")
LC_ALL=C sed -i 's|/run/courier/|run//courier/|g' "$auth_library"
if ! grep -qaF run//courier/ "$auth_library"; then
    echo "libcourierauth.so.0 does not contain the socket path /run/courier/" >&2
    exit 1
fi

rm -rf .servers
mv "$staging_directory/servers" .servers
touch ".servers/$stamp"
