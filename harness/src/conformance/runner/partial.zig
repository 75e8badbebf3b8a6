//! Runs a case on an `Io` that leaves something out. See also case/offer.zig.

const std = @import("std");
const Io = std.Io;
const adapter = @import("adapter");
const iobench = @import("iobench");
const Context = iobench.conformance.Context;
const offer = iobench.conformance.offer;
const Complaint = @import("Complaint.zig");
const Trace = @import("Trace.zig");
const entries = @import("entries.zig");
const names = @import("names.zig");

/// The adapter's `pub const leaves_out = .{ .network, .dirSymLink };`.
pub const declared: []const []const u8 = if (@hasDecl(adapter, "leaves_out")) list: {
    var list: []const []const u8 = &.{};
    for (adapter.leaves_out) |name| list = list ++ [_][]const u8{@tagName(name)};
    break :list list;
} else &.{};

/// Each name must be a feature or a vtable entry.
pub fn check(left_out: []const []const u8, complaint: *Complaint) Complaint.Error!void {
    const features = comptime std.meta.fieldNames(offer.Feature);
    const known = comptime known: {
        var known: []const []const u8 = &entries.names;
        for (features) |feature| known = known ++ [_][]const u8{feature};
        break :known known;
    };
    for (left_out) |name| {
        if (std.meta.stringToEnum(offer.Feature, name) != null or entries.find(name) != null) continue;
        return complaint.raise(
            "an Io cannot leave out '{s}'.{f} Name a vtable entry, or one of: {s}.",
            .{ name, names.Suggestion{ .typed = name, .candidates = known }, try std.mem.join(complaint.arena, ", ", known[entries.names.len..]) },
        );
    }
}

/// For the case's process, before anything of the case runs.
pub fn leaveOut(left_out: []const []const u8) void {
    for (left_out) |name| {
        if (std.meta.stringToEnum(offer.Feature, name)) |feature| offer.left_out.insert(feature);
        for (entries.names, &Trace.left_out) |entry, *cause| {
            if (std.mem.eql(u8, name, entry) or std.mem.eql(u8, name, @tagName(entries.feature(entry) orelse continue))) cause.* = name;
        }
    }
    if (Trace.left_out[entries.ofField("dirOpenDir")] != null) offer.left_out.insert(.files);
    // The host's files are out of reach without files, too.
    if (!offer.has(.files)) offer.left_out.insert(.real_handles);
}

/// Ends as not offered if a directory that the `Io` opens is not that directory to the kernel.
pub fn probeHandles(t: *Context) anyerror!void {
    const dir = try Io.Dir.cwd().openDir(t.io, ".", .{ .iterate = true });
    if (!iobench.conformance.os.isOpen(dir.handle) or dir.handle == t.dir.handle or (try dir.stat(t.plain)).inode != (try t.dir.stat(t.plain)).inode)
        offer.on_missing(@tagName(offer.Feature.real_handles));
}
