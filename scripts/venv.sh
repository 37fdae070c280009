# Sourced from the project's root. Installs once, and again whenever the requirements change.
install_into_venv() {
    stamp=".venv/installed-$({ echo "$1"; cat pyproject.toml constraints.txt; } | cksum | cut -d' ' -f1)"
    [ -e "$stamp" ] && return
    echo "Installing $1 into .venv ..." >&2
    [ -x .venv/bin/pip ] || "${PYTHON:-$(command -v python3.11 || echo python3)}" -m venv .venv
    .venv/bin/pip install --quiet --disable-pip-version-check -c constraints.txt -e "$1"
    touch "$stamp"
}
