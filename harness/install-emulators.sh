#!/bin/sh
# `make test-full` runs this, because its tests of other targets need Wine and QEMU.
set -e

missing=
command -v wine >/dev/null || missing="wine wine64"
command -v qemu-arm >/dev/null && command -v qemu-riscv64 >/dev/null || missing="$missing qemu-user"
[ -n "$missing" ] || exit 0

if [ "$(id -u)" != 0 ] || ! command -v apt-get >/dev/null; then
    echo "The full tests need emulators. On Debian or Ubuntu, run: sudo apt-get install" $missing >&2
    exit 2
fi
echo Installing $missing with apt-get.
apt-get update -qq
DEBIAN_FRONTEND=noninteractive apt-get install -qq -y --no-install-recommends $missing >/dev/null
