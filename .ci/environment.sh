# Sourced by local_runner.sh and run_tests.sh, with $root set to the checkout.

fail() {
    echo "$*" >&2
    exit 1
}

# At any depth, and through the package's links.
compiled_sources() {
    find -L shardtag -name '*.pyx' -o -name '*.pxd' -o -name '*.h' | sort
}

# Make .venv, install the project into it with the given extras, and put it on PATH.
# Nothing is installed again until a compiled source or a dependency changes.
enter_environment() {
    local extras=${1:-} venv=$root/.venv python=${PYTHON:-python3}
    if [ ! -x "$venv/bin/pip" ]; then
        "$python" -c 'import sys; sys.exit(sys.version_info < (3, 10))' 2>/dev/null ||
            fail "shardtag needs Python 3.10 or newer: install it, and if it is not python3, name it in PYTHON."
        "$python" -m venv --clear "$venv" >&2 ||
            fail "Python cannot make a virtual environment: install python3-venv."
    fi
    local extra sources
    sources=$(cd "$root" && cat setup.* pyproject.toml $(compiled_sources) | cksum)
    if [ "$(cat "$venv/installed-$extras" 2>/dev/null)" != "$sources" ]; then
        check_compiler "$venv/bin/python"
        echo "Installing shardtag into $venv, which takes a minute or two." >&2
        (cd "$root" && "$venv/bin/pip" install --quiet --editable ".${extras:+[$extras]}" >&2)
        for extra in "" "$extras" ${extras//,/ }; do echo "$sources" >"$venv/installed-$extra"; done
    fi
    export PATH=$venv/bin:$PATH
}

check_compiler() {
    local compiler headers
    compiler=${CC:-$("$1" -c 'import sysconfig; print(sysconfig.get_config_var("CC"))')}
    headers=$("$1" -c 'import sysconfig; print(sysconfig.get_path("include"))')
    $compiler --version >/dev/null 2>&1 ||
        fail "shardtag needs a C compiler: install gcc (build-essential on Debian; on a Mac, xcode-select --install)."
    [ -f "$headers/Python.h" ] ||
        fail "shardtag needs Python's C headers: install python3-dev (python3-devel on Fedora)."
}
