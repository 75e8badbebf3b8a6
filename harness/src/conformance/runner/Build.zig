//! How a runner was compiled and what runs it, as far as an expectation can depend on that.

const builtin = @import("builtin");
const std = @import("std");
const conformance = @import("iobench").conformance;
const Build = @This();

zig: []const u8,
mode: Mode = .debug,
arch: std.Target.Cpu.Arch = .x86_64,
os: std.Target.Os.Tag = .linux,
bits: u16 = 64,
emulator: ?Emulator = null,

pub const Mode = enum { debug, safe, fast, small };

pub const Emulator = struct {
    name: enum { qemu, wine },
    version: []const u8,

    pub fn format(emulator: Emulator, w: *std.Io.Writer) std.Io.Writer.Error!void {
        try w.print("{s} {s}", .{ if (emulator.name == .qemu) "QEMU" else "Wine", emulator.version });
    }
};

/// The mode goes by number, because Zig 0.16 and 0.17 name the modes differently.
pub const compiled: Build = .{
    .zig = builtin.zig_version_string,
    .mode = @enumFromInt(@intFromEnum(builtin.mode)),
    .arch = builtin.cpu.arch,
    .os = builtin.os.tag,
    .bits = @bitSizeOf(usize),
};

pub const triple = @tagName(builtin.cpu.arch) ++ "-" ++ @tagName(builtin.os.tag) ++ "-" ++ @tagName(builtin.abi);

/// `findEmulator` completes it, before any other thread has started.
pub var this: Build = compiled;

pub fn findEmulator(io: std.Io, arena: std.mem.Allocator) !void {
    if (conformance.os.is_windows) {
        this.emulator = .{ .name = .wine, .version = conformance.windows.wineVersion() orelse return };
    } else if (conformance.os.emulatorPath(io, arena)) |path| {
        // Such as "qemu-arm version 7.2.22 (Debian 1:7.2)".
        const said = try std.process.run(arena, io, .{ .argv = &.{ path, "--version" } });
        var words = std.mem.tokenizeAny(u8, said.stdout, " \n");
        for (0..2) |_| _ = words.next();
        this.emulator = .{ .name = .qemu, .version = words.next() orelse "" };
    }
}

/// Whether each part of `target`, such as `arm-qemu`, is true of this build.
pub fn isOn(build: Build, target: []const u8) bool {
    var parts = std.mem.tokenizeScalar(u8, target, '-');
    while (parts.next()) |part| if (!(build.has(part) orelse false)) return false;
    return true;
}

/// Null for a word that is no part of any target.
pub fn has(build: Build, part: []const u8) ?bool {
    if (std.meta.stringToEnum(std.Target.Cpu.Arch, part)) |arch| return arch == build.arch;
    if (std.meta.stringToEnum(std.Target.Os.Tag, part)) |os| return os == build.os;
    if (std.mem.eql(u8, part, "32bit")) return build.bits == 32;
    // An emulator's name may end in its major version, as `wine8` does.
    const letters = std.mem.trimEnd(u8, part, "0123456789");
    const name = std.meta.stringToEnum(@FieldType(Emulator, "name"), letters) orelse return null;
    const emulator = build.emulator orelse return false;
    const major = part[letters.len..];
    return emulator.name == name and (major.len == 0 or std.mem.eql(u8, major, std.mem.sliceTo(emulator.version, '.')));
}

/// The `target=` of a line that only this build has shown. It is empty on 64-bit Linux, whose lines are
/// the ones for all targets.
pub fn ownTarget(build: Build, buffer: *[32]u8) []const u8 {
    if (build.emulator) |emulator| {
        return if (emulator.name == .wine) "wine" else std.fmt.bufPrint(buffer, "{t}-qemu", .{build.arch}) catch "qemu";
    }
    return if (build.os != .linux) @tagName(build.os) else if (build.bits != 64) @tagName(build.arch) else "";
}

/// A factor for time limits. Under Wine, starting the hundred children of a leak check takes six seconds.
pub fn slowness(build: Build) u2 {
    return if (build.emulator != null) 2 else 1;
}

pub fn isHome(build: Build) bool {
    return build.os == .linux and build.bits == 64 and build.emulator == null;
}
