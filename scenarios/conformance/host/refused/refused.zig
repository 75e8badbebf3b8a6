//! A kernel that refuses optional flags and newer calls. A runtime may fall back, and then the effect
//! must be wholly right. It may return the error that names the refusal, and then there must be no
//! effect. It may also decline to start. A runtime that never makes the refused call passes.

const builtin = @import("builtin");
const std = @import("std");
const conformance = @import("iobench").conformance;
const Case = conformance.Case;
const Context = conformance.Context;
const filters = @import("../../fixtures/filters.zig");
const kernel = @import("../../fixtures/kernel.zig");
const scene = @import("../../fixtures/scene.zig");
const supervisor = @import("../../fixtures/supervisor.zig");
const witness = @import("witness.zig");
const Row = @import("Row.zig");
const Trial = @import("Trial.zig");
const Work = Trial.Work;

const rows = @import("tables/paths.zig").rows ++ @import("tables/names.zig").rows ++ @import("tables/data.zig").rows ++
    @import("tables/sockets.zig").rows ++ @import("tables/process.zig").rows;

pub const cases = all: {
    @setEvalBranchQuota(1_000_000);
    var all: []const Case = &.{};
    for (rows) |row| all = all ++ casesOf(row);
    for (std.enums.values(Row.Host)) |host| all = all ++ casesOf(profileOf(host));
    break :all all;
};

fn casesOf(comptime row: Row) []const Case {
    const prepare = struct {
        fn run(t: *Context) !void {
            if (row.breaks_libc and builtin.link_libc) t.skip("the C library cannot work on such a host", .{});
            try furnish(t);
            if (row.inspection) |inspection| try supervisor.start(t, &.{inspection.call}, inspection.answer);
            refuse(t, row.rules);
        }
    }.run;
    var all: []const Case = &.{};
    for (row.optional) |work| all = all ++ .{caseOf(work, row.name, row.namedErrors(work), true)};
    for (row.usual ++ row.unnamed) |work| all = all ++ .{caseOf(work, row.name, null, true)};
    for (row.usual) |work|
        all = all ++ .{caseOf(work, row.name ++ "-is-named", row.namedErrors(work), false).leavingResources()};
    var prepared = all[0..all.len].*;
    for (&prepared) |*case| case.* = case.prepared(prepare).needing(.linux64);
    const finished = prepared;
    return &finished;
}

fn caseOf(comptime work: Work, comptime condition: []const u8, named: ?[]const anyerror, checks_effects: bool) Case {
    return conformance.customary("refused/" ++ work.name ++ "-" ++ condition, work.cites, repeat)
        .with(.{ work.run, named, checks_effects });
}

/// All of a host's refusals at once, since one fallback can run into the next refusal.
fn profileOf(comptime host: Row.Host) Row {
    var profile: Row = .{ .name = "on-" ++ @tagName(host) };
    for (rows) |row| if (isOn(row, host)) {
        profile.rules = profile.rules ++ row.rules;
        // Work that may fail in one row may fail here, and that row has checked the error's name.
        for (row.usual) |work| if (!has(profile, work)) {
            profile.unnamed = profile.unnamed ++ .{work};
        };
    };
    for (rows) |row| if (isOn(row, host)) for (row.optional) |work| if (!has(profile, work)) {
        profile.optional = profile.optional ++ .{work};
    };
    return profile;
}

fn has(comptime profile: Row, work: Work) bool {
    for (profile.unnamed ++ profile.optional) |known| if (std.mem.eql(u8, known.name, work.name)) return true;
    return false;
}

fn isOn(row: Row, host: Row.Host) bool {
    return std.mem.findScalar(Row.Host, row.on, host) != null;
}

/// One for each time that the work is done.
const scenes = [_][]const u8{ "first", "again" };

/// Before the filter, which may refuse what this needs.
fn furnish(t: *Context) !void {
    conformance.offer.require(.real_handles);
    for (scenes) |name| {
        const dir = try t.dir.createDirPathOpen(t.plain, name, .{});
        defer dir.close(t.plain);
        try scene.furnish(t, dir);
    }
}

fn refuse(t: *Context, rules: []const filters.Rule) void {
    t.may_decline_to_start = true;
    witness.exemptPlain(t);
    _ = kernel.granted(t, "a seccomp filter", filters.install(rules, 0));
}

fn repeat(t: *Context, work: *const Trial.Run, named: ?[]const anyerror, checks_effects: bool) !void {
    const top = t.dir;
    defer t.dir = top;
    for (scenes) |name| {
        t.dir = try top.openDir(t.plain, name, .{ .iterate = true });
        defer t.dir.close(t.plain);
        try work(t, .{ .t = t, .named = named, .checks_effects = checks_effects });
    }
}
