# shellcheck shell=bash
# Installing Debian packages, for cmake/quickstart and CI.

has_apt() {
    command -v apt-get >/dev/null && command -v dpkg-query >/dev/null
}

# install_packages PACKAGE...: installs those that are not there yet, and says so.
install_packages() {
    local package absent=() apt=(env DEBIAN_FRONTEND=noninteractive apt-get -qq)
    for package; do
        [[ $(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null) == installed ]] ||
            absent+=("$package")
    done
    ((${#absent[@]})) || return 0
    if ((EUID != 0)); then
        if ! command -v sudo >/dev/null; then
            echo "As root, run: apt-get install ${absent[*]}" >&2
            return 1
        fi
        apt=(sudo "${apt[@]}")
    fi
    echo "Installing with apt-get: ${absent[*]}"
    "${apt[@]}" update || echo "Some package lists could not be updated; trying those at hand." >&2
    "${apt[@]}" -o DPkg::Lock::Timeout=300 install -y --no-install-recommends "${absent[@]}" >/dev/null
}
