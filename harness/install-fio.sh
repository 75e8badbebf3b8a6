#!/bin/sh
# `make setup` runs this to install fio where that needs no password, and to say how elsewhere.
# It always succeeds: without fio, only fio's own cells are missing.

if command -v fio >/dev/null || [ -x .venv/bin/fio ]; then
    exit 0
fi

with_apt() {
    [ "$(id -u)" = 0 ] && command -v apt-get >/dev/null || return
    echo "Installing fio with apt-get."
    apt-get update -qq
    DEBIAN_FRONTEND=noninteractive apt-get install -qq -y --no-install-recommends fio >/dev/null
}

with_micromamba() {
    command -v micromamba >/dev/null || return
    echo "Installing fio from conda-forge into .venv."
    micromamba create --quiet --yes --prefix "$PWD/.venv/fio" \
        --override-channels --channel conda-forge fio &&
        ln -sf ../fio/bin/fio .venv/bin/fio
}

with_apt || with_micromamba || .venv/bin/python -m iobench.host.fio_install
