"""Layouts must really differ: a linker that ignores the request says nothing."""

import shutil
import subprocess

from iobench.build.toolchain import DEFAULT_VERSION, Toolchain
from iobench.host.locations import zig_package_dir

BUILD = """
const std = @import("std");
pub fn build(b: *std.Build) !void {
    const root = b.createModule(.{
        .root_source_file = b.path("main.zig"),
        .target = b.graph.host,
        .optimize = .ReleaseFast,
        .strip = true,
    });
    const original = b.addExecutable(.{ .name = "main", .root_module = root });
    const seeds = [_][]const u8{ "0", "1", "2", "3", "4", "5" };
    for (try @import("layouts.zig").link(b, original, &seeds), seeds) |path, seed| {
        b.getInstallStep().dependOn(&b.addInstallBinFile(path, seed).step);
    }
}
"""
MAIN = """
const std = @import("std");
noinline fn park() usize { return @returnAddress() + 1; }
noinline fn resolve() usize { return @returnAddress() + 2; }
pub fn main() void {
    const distance = @intFromPtr(&park) -% @intFromPtr(&resolve);
    _ = std.os.linux.write(1, std.mem.asBytes(&distance), 8);
}
"""


def test_each_layout_puts_functions_at_other_distances(tmp_path):
    shutil.copy(zig_package_dir() / "harness/src/build/layouts.zig", tmp_path)
    (tmp_path / "build.zig").write_text(BUILD)
    (tmp_path / "main.zig").write_text(MAIN)
    toolchain = Toolchain(DEFAULT_VERSION)
    command = [toolchain.executable(), "build"]
    subprocess.run(command, cwd=tmp_path, env=toolchain.environment(), check=True)
    distances = {subprocess.check_output(path) for path in (tmp_path / "zig-out/bin").iterdir()}
    assert len(distances) == 6
