//! The seam between the suite and the operating system: what every system offers. posix.zig and
//! windows.zig have the rest, and each compiles only where it applies. So a build for another system
//! finds every case that does not say what it needs.

const builtin = @import("builtin");
const std = @import("std");
const Io = std.Io;
const posix = @import("posix.zig");
const windows = @import("windows.zig");

pub const is_windows = builtin.os.tag == .windows;

/// What a case needs of the system. Up to `linux64`, each is narrower than the one before.
pub const Need = enum {
    nothing,
    posix,
    linux,
    /// For a case that intercepts system calls. A 32-bit program makes others, so nothing would be tested.
    linux64,
    windows,

    /// Why a case with this need cannot run in this build, or null if it can.
    pub fn unmet(need: Need) ?[]const u8 {
        return switch (need) {
            .nothing => null,
            .posix => if (is_windows) "needs POSIX" else null,
            .linux => if (posix.is_linux) null else "needs Linux",
            .linux64 => Need.unmet(.linux) orelse if (@sizeOf(usize) == 8) null else "needs 64-bit Linux",
            .windows => if (is_windows) null else "needs Windows",
        };
    }
};

/// `usual`, and on Windows also the errors that std gives there in its place.
pub fn errors(comptime usual: anyerror, comptime on_windows: []const anyerror) []const anyerror {
    return &[_]anyerror{usual} ++ if (is_windows) on_windows else [_]anyerror{};
}

pub fn processId() u32 {
    return if (is_windows) std.os.windows.GetCurrentProcessId() else @intCast(posix.system.getpid());
}

/// Windows may have given a closed handle's number to a thread or an event, which does not count.
pub fn isOpen(handle: Io.File.Handle) bool {
    return if (is_windows) windows.isDescriptor(handle) else posix.isOpen(handle);
}

/// Blocks the thread, without an `Io`. A signal may end this early.
pub fn pause(ms: u31) void {
    if (is_windows) return windows.Sleep(ms);
    var none: [1]std.posix.pollfd = undefined;
    _ = posix.system.poll(&none, 0, ms);
}

/// Writes a short text at once, without an `Io`.
pub fn say(file: Io.File, text: []const u8) void {
    if (is_windows) _ = windows.write(file.handle, text) else _ = posix.system.write(file.handle, text.ptr, text.len);
}

/// The emulator that runs this Linux program, such as `/usr/bin/qemu-arm`. The kernel may be unable to
/// start the program's file, so a child is started through this.
pub fn emulatorPath(io: Io, arena: std.mem.Allocator) ?[]const u8 {
    if (builtin.os.tag != .linux) return null;
    var buffers: [2][Io.Dir.max_path_bytes]u8 = undefined;
    // QEMU answers for the first name itself, and leaves the second to the kernel.
    const own = buffers[0][0 .. Io.Dir.readLinkAbsolute(io, "/proc/self/exe", &buffers[0]) catch return null];
    const real = buffers[1][0 .. Io.Dir.readLinkAbsolute(io, "/proc/self/./exe", &buffers[1]) catch return null];
    if (std.mem.eql(u8, own, real) or !std.mem.startsWith(u8, Io.Dir.path.basename(real), "qemu")) return null;
    // In a container, the kernel starts an emulator that lies outside.
    Io.Dir.accessAbsolute(io, real, .{ .execute = true }) catch return null;
    return arena.dupe(u8, real) catch null;
}
