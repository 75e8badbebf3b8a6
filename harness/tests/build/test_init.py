import subprocess

import pytest

from iobench.build.selection import select_runtimes
from iobench.build.toolchain import Toolchain

PACKAGE_FILE = """\
// .name = .commented,
.{
    .dependencies = .{ .other = .{ .name = .nested, .url = "https://example.invalid/{" } },
    .name = .swift,
    .version = "1.2.3",
    .minimum_zig_version = "0.16.0",
}
"""


@pytest.fixture
def package(tmp_path):
    (tmp_path / "build.zig.zon").write_text(PACKAGE_FILE)
    (tmp_path / "build.zig").write_text(
        '// b.addModule("swift", ...)\n_ = b.addModule("tools", .{});\n'
        '_ = b.addModule(\n"swift-io", .{});'
    )
    return tmp_path


def test_it_writes_a_manifest_for_the_package_from_any_folder_in_it(iobench, package):
    (package / "src").mkdir()
    done = iobench("init", cwd=package / "src")
    assert done.returncode == 0
    assert "iobench conform --runtime ../iobench/swift.toml" in done.stdout
    (runtime,) = select_runtimes([str(package / "iobench/swift.toml")])
    assert (runtime.name, runtime.packages[0].path) == ("swift", package)
    assert runtime.packages[0].modules == {"swift-io": "swift-io"}
    assert '@import("swift-io")' in runtime.adapter.read_text()
    zig = Toolchain("0.16.0").executable()
    subprocess.run([zig, "fmt", "--check", "--ast-check", runtime.adapter], check=True)


def test_it_overwrites_nothing(iobench, package):
    (package / "iobench").mkdir()
    (package / "iobench/swift.zig").write_text("mine")
    (package / "iobench/swift.toml").symlink_to(package / "elsewhere")
    assert iobench("init").stdout.count("Kept") == 2
    assert (package / "iobench/swift.zig").read_text() == "mine"
    assert not (package / "elsewhere").exists()


def test_it_chooses_the_zig_that_the_package_needs(iobench, package):
    (package / "build.zig.zon").write_text(PACKAGE_FILE.replace("0.16.0", "0.17.0-dev.5+abc"))
    iobench("init")
    (runtime,) = select_runtimes([str(package / "iobench/swift.toml")])
    assert runtime.toolchain.version == "0.17.1"


def test_a_packages_name_is_neither_a_path_nor_code(iobench, package):
    (package / "build.zig.zon").write_text(r'.{ .name = .@"../up \"there\"" }')
    iobench("init")
    (manifest,) = (package / "iobench").glob("*.toml")
    assert [runtime.name for runtime in select_runtimes([str(manifest)])] == ["_up_there_"]


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        (None, "There is no build.zig.zon"),
        (".{}", "gives no `.name`"),
    ],
)
def test_a_package_that_it_cannot_serve_is_refused(iobench, package, text, complaint):
    path = package / "build.zig.zon"
    path.write_text(text) if text else path.unlink()
    done = iobench("init")
    assert (done.returncode, complaint in done.stderr) == (2, True)
    assert not (package / "iobench").exists()


@pytest.mark.parametrize(
    ("minimum", "chosen"),
    [("0.15.1", "0.16.0"), ("0.17.0", "0.17.1"), ("0.19.0", "0.19.0"), ("0.19.0-dev.1+a", "zig")],
)
def test_the_manifest_names_a_zig_that_the_package_accepts(iobench, package, minimum, chosen):
    (package / "build.zig.zon").write_text(PACKAGE_FILE.replace("0.16.0", minimum))
    assert iobench("init").returncode == 0
    (manifest,) = (package / "iobench").glob("*.toml")
    assert f'zig = "{chosen}"' in manifest.read_text()
