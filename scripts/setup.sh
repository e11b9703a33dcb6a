# shellcheck shell=sh disable=SC2034,SC2046,SC2086
# Sourced by the other scripts: moves to the project's root, and installs what is missing.
set -eu
cd "$(dirname "$(readlink -f "$0")")/.."

# On standard error, which keeps standard output for results.
say() {
    printf '%s\n' "$*" >&2
}

fail() {
    say "error: $*"
    exit 1
}

# Looks for what a Debian package provides, so that a tool installed in another way counts too.
has_package() {
    case $1 in
    gcc) command -v "${CC:-cc}" ;;
    libc6-dev) echo '#include <stdio.h>' | "${CC:-cc}" -E - ;;
    ninja-build) command -v ninja ;;
    libpcre2-dev) pkg-config --exists libpcre2-8 ;;
    libutf8proc-dev) pkg-config --exists libutf8proc ;;
    libxxhash-dev) pkg-config --exists libxxhash ;;
    zlib1g-dev) pkg-config --exists zlib ;;
    libzstd-dev) pkg-config --exists libzstd ;;
    libexpat1-dev) pkg-config --exists expat ;;
    libedit-dev) pkg-config --exists libedit ;;
    libevent-dev) pkg-config --exists libevent_core ;;
    libssl-dev) pkg-config --exists openssl ;;
    libcmocka-dev) pkg-config --exists cmocka ;;
    libclang-rt-dev) echo 'int main(void) {}' | clang -fsanitize=address -x c - -o /dev/null ;;
    tzdata) test -e "${TZDIR:-/usr/share/zoneinfo}/Europe/Berlin" ;;
    postgresql-client) command -v psql ;;
    nodejs) command -v node ;;
    default-jdk-headless) command -v javac ;;
    libpostgresql-jdbc-java) test -e /usr/share/java/postgresql.jar ;;
    python3-venv) python3 -c 'import ensurepip, venv' ;;
    ca-certificates) test -e /etc/ssl/certs/ca-certificates.crt || ! command -v apt-get ;;
    *) command -v "$1" ;;
    esac >/dev/null 2>&1
}

install_packages() {
    missing=
    for package; do
        has_package "$package" || missing="$missing $package"
    done
    [ -n "$missing" ] || return 0

    command -v apt-get >/dev/null ||
        fail "this system has no apt-get. Install its equivalents of these Debian packages:$missing"
    advice="Ask an administrator to run: apt-get update && apt-get install$missing"
    say "Installing with apt-get:$missing"
    as_root=
    if [ "$(id -u)" != 0 ]; then
        sudo true 2>/dev/null || fail "that needs root, and sudo is missing or refused. $advice"
        as_root=sudo
    fi
    apt="$as_root env DEBIAN_FRONTEND=noninteractive apt-get -qq -o DPkg::Lock::Timeout=120"
    # One unreachable repository fails the update, though the others may have all that is needed.
    $apt update >&2 || say "apt-get update failed; trying with the package lists at hand."
    $apt install -y --no-install-recommends $missing >/dev/null || fail "apt-get failed. $advice"
}

BUILD_PACKAGES="gcc libc6-dev cmake ninja-build pkg-config libpcre2-dev libutf8proc-dev
    libxxhash-dev zlib1g-dev libzstd-dev libexpat1-dev libedit-dev libevent-dev libssl-dev tzdata"
TEST_PACKAGES="libcmocka-dev python3-venv ca-certificates zstd time curl openssl
    postgresql-client nodejs npm default-jdk-headless libpostgresql-jdbc-java"

# Takes a requirements file. A copy in .venv records that it has been installed.
install_python_tools() {
    installed=.venv/$(echo "$1" | tr / -)
    if ! .venv/bin/python -m pip --version >/dev/null 2>&1; then
        python3 -m venv --clear .venv
    fi
    cmp -s "$1" "$installed" && return 0
    say "Installing into .venv:" $(sed -n 's/==.*//p' "$1" | uniq)
    .venv/bin/python -m pip install --quiet --disable-pip-version-check -r "$1" >&2 ||
        fail "pip could not install $1. It needs Python 3.10 or later, and a package index."
    cp "$1" "$installed"
}

# A copy of the lock file records that node-postgres has been installed.
install_node_clients() {
    clients=tests/server/clients
    cmp -s $clients/package-lock.json $clients/node_modules/installed.json && return 0
    say "Installing node-postgres into $clients"
    (cd $clients && npm ci --ignore-scripts --no-audit --no-fund --loglevel=error >&2) ||
        fail "npm could not install node-postgres. It needs Node.js 16 or later, and a registry."
    cp $clients/package-lock.json $clients/node_modules/installed.json
}

# Unpacks it into .venv, since installing Debian's package would also start Prometheus.
install_promtool() {
    ! command -v promtool >/dev/null && [ ! -x .venv/bin/promtool ] || return 0
    say "Unpacking promtool into .venv"
    package=$(mktemp -d)
    download="apt-get -qq -o APT::Sandbox::User=root download prometheus"
    (cd "$package" && { $download 2>/dev/null || { apt-get -qq update && $download; }; } >&2) ||
        fail "apt-get could not download prometheus. Run apt-get update, or put promtool on PATH."
    dpkg-deb --fsys-tarfile "$package"/*.deb |
        tar -x -C .venv/bin --strip-components 3 ./usr/bin/promtool
    rm -r "$package"
}

# Takes a folder, then CMake's options. Its output is shown only if it fails.
configure() {
    folder=$1
    shift
    [ -e "$folder/CMakeCache.txt" ] || set -- -G Ninja "$@"
    output=$(cmake -S . -B "$folder" "$@" 2>&1) || fail "CMake failed:
$output"
}

# Takes a folder and sanitizers, then CMake's options. Assertions stay on, and -O1 keeps the build
# short. clang has libFuzzer, and its ThreadSanitizer is twice as fast as that of GCC 12.
configure_sanitized() {
    folder=$1 sanitizers=$2
    shift 2
    configure "$folder" -DCMAKE_C_COMPILER=clang -DWEIR_SANITIZE="$sanitizers" \
        -DCMAKE_BUILD_TYPE=Debug -DCMAKE_C_FLAGS_DEBUG="-O1 -g1" -DWEIR_TESTS=ON -DWEIR_WERROR=ON "$@"
}

# Takes a folder, then CMake's options.
configure_fuzzing() {
    folder=$1
    shift
    configure_sanitized "$folder" address,undefined -DWEIR_FUZZ=ON "$@"
}

# Takes the calling script and its arguments, and starts it again without random addresses.
# Sanitizers before GCC 14 and clang 18 crash at start-up where the kernel spreads them widely.
fix_addresses() {
    if [ -z "${WEIR_FIXED_ADDRESSES:-}" ] && setarch -R true 2>/dev/null; then
        WEIR_FIXED_ADDRESSES=1 exec setarch -R "$@"
    fi
}

# Takes a folder that has the C tests built, then pytest's options. There are more workers than cores
# because many tests wait for a clock or a pipe. Both kinds of test run, whichever fails.
run_tests() {
    folder=$1
    shift
    workers=$(($(nproc) + 2))
    status=0
    ctest --test-dir "$folder" --parallel $workers --output-on-failure --no-tests=error \
        ${C_TEST_LABEL:+--label-regex "$C_TEST_LABEL"} || status=$?
    WEIR=$folder/weir .venv/bin/python -m pytest --quiet --numprocesses $workers --dist worksteal \
        "$@" || status=$?
    return $status
}
