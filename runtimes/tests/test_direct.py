"""The direct-I/O engine from tasks of our runtimes, and on a polled disk in a QEMU guest."""

import platform
import re
import shutil
import subprocess
from pathlib import Path

import pytest

from iobench.build.toolchain import DEFAULT_VERSION, Toolchain
from iobench.host.locations import cache_dir, zig_package_dir
from iobench.host.machine import io_uring_problem

KERNEL_PACKAGE = "linux-image-cloud-amd64"
MODULES = "virtio_ring virtio virtio_pci_legacy_dev virtio_pci_modern_dev virtio_pci virtio_blk"
VARIANTS = 8
INIT = f"""#!/busybox sh
/busybox --install -s /bin
mount -t proc proc /proc; mount -t sysfs sys /sys; mount -t devtmpfs dev /dev
for module in {MODULES}; do
    [ $module = virtio_blk ] && option=poll_queues=1
    [ -e /$module.ko ] && insmod /$module.ko $option
done
while [ ! -e /dev/vda ]; do sleep 0.1; done
mount -t ext4 /dev/vda /disk && cd /disk
/unit_tests 2>&1 | cat
/direct_tasks
/direct_tasks fill
poweroff -f
"""


@pytest.mark.skipif(io_uring_problem() is not None, reason="there is no io_uring")
def test_tasks_wait_without_stalling_their_thread_and_get_their_data(trials, tmp_path):
    done = subprocess.run(
        [trials / "direct_tasks"], cwd=tmp_path, capture_output=True, text=True, timeout=120
    )
    assert (done.returncode, done.stderr.count(": verified\n")) == (0, VARIANTS), done.stderr


def guest_kernel(program):
    """Debian's kernel for guests, unpacked into the cache and not installed."""
    folder = cache_dir() / "guest-kernel"
    if not (folder / "unpacked").exists():
        folder.mkdir(parents=True, exist_ok=True)
        command = [program("apt-cache"), "depends", KERNEL_PACKAGE]
        needs = subprocess.run(command, capture_output=True, text=True).stdout
        image = re.search(r"Depends: (linux-image-\S+)", needs)
        if image is None:
            pytest.skip(f"apt does not know {KERNEL_PACKAGE}")
        subprocess.run(["apt-get", "download", image[1]], cwd=folder, check=True)
        (package,) = folder.glob(f"{image[1]}_*.deb")
        subprocess.run(["dpkg", "-x", package, folder / "partial"], check=True)
        (folder / "partial").rename(folder / "unpacked")
        package.unlink()
    return folder / "unpacked"


def initramfs(root, kernel, busybox):
    for name in ("bin", "proc", "sys", "dev", "disk"):
        (root / name).mkdir()
    shutil.copy(busybox, root / "busybox")
    for name in MODULES.split():
        for module in kernel.rglob(f"{name}.ko*"):
            shutil.copy(module, root / f"{name}.ko")  # busybox unpacks a compressed one.
    (root / "init").write_text(INIT)
    (root / "init").chmod(0o755)
    names = "\n".join(path.name for path in root.iterdir()).encode()
    return subprocess.check_output([busybox, "cpio", "-o", "-H", "newc"], input=names, cwd=root)


@pytest.mark.full
@pytest.mark.skipif(platform.machine() != "x86_64", reason="the guest is x86_64")
def test_the_polled_path_reads_and_writes_verified_data_in_a_guest(build, program, tmp_path):
    qemu, busybox = program("qemu-system-x86_64"), program("busybox")
    if subprocess.run(["ldd", busybox], capture_output=True).returncode == 0:
        pytest.skip("the guest needs the busybox of busybox-static")
    mke2fs = "/sbin/mke2fs" if Path("/sbin/mke2fs").exists() else program("mke2fs")
    kernel, root, zig = guest_kernel(program), tmp_path / "root", Toolchain(DEFAULT_VERSION)
    root.mkdir()
    shutil.copy(build("trials", "-Dcpu=baseline") / "direct_tasks", root)
    source = zig_package_dir() / "runtimes/direct/direct.zig"
    options = ["-mcpu=baseline", "-fstrip", "--test-no-exec", f"-femit-bin={root}/unit_tests"]
    subprocess.run([zig.executable(), "test", source, *options], env=zig.environment(), check=True)
    (tmp_path / "initramfs").write_bytes(initramfs(root, kernel, busybox))
    subprocess.run([mke2fs, "-q", "-t", "ext4", "-b", "4096", tmp_path / "disk", "48M"], check=True)

    # Emulated, so that it needs no /dev/kvm.
    command = f"""{qemu} -accel tcg -cpu max -smp 2 -m 512 -nographic -no-reboot -nic none
        -initrd initramfs -drive file=disk,format=raw,if=none,id=disk
        -device virtio-blk-pci,drive=disk,num-queues=2""".split()
    command += ["-kernel", max(kernel.glob("boot/vmlinuz-*"))]
    command += ["-append", "console=ttyS0 quiet panic=-1"]
    console = subprocess.check_output(
        command, cwd=tmp_path, stdin=subprocess.DEVNULL, timeout=900
    ).decode(errors="replace")

    # The test of polling skips itself on a disk that cannot be polled. "All" rules out any skip.
    assert re.search(r"All \d+ tests passed", console), console
    assert console.count("iopoll=true: verified") == VARIANTS, console
    assert "write: NoSpaceLeft, allocate: error.NoSpaceLeft" in console, console
