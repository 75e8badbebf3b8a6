//! The next owner of a descriptor's number. The number is free while its close still waits for the
//! flush, so a runtime that repeats a close that failed would close this descriptor.

const conformance = @import("iobench").conformance;
const posix = conformance.posix;
const Site = @import("Site.zig");
const Successor = @This();

t: *conformance.Context,
/// Null if the call is not a close.
number: ?posix.Handle,
taken: posix.Handle = undefined,

const F = @import("std").posix.F;

pub fn of(site: *const Site) Successor {
    return .{ .t = site.t, .number = if (site.rig.call.effect == .closes) site.file.?.handle else null };
}

/// Takes the number, or a higher one if the runtime still has it.
pub fn claim(successor: *Successor) void {
    const number = successor.number orelse return;
    const copy = posix.fcntl(successor.t.dir.handle, F.DUPFD_CLOEXEC, @intCast(number));
    successor.taken = @intCast(posix.succeeded(copy) orelse successor.t.skip("this host refuses a descriptor", .{}));
}

/// Also gives the number back.
pub fn expectOpen(successor: *Successor, when: []const u8) void {
    if (successor.number == null) return;
    const was_open = posix.errno(posix.system.close(successor.taken)) == .SUCCESS;
    successor.t.expect(was_open, "{s}, the close was repeated, and closed another descriptor", .{when});
}
