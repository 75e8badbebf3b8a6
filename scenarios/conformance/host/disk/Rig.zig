//! What a case about the disk starts from: the mounted disk, and one call of the table.

const std = @import("std");
const conformance = @import("iobench").conformance;
const Case = conformance.Case;
const Context = conformance.Context;
const linux = conformance.posix.linux;
const sandbox = @import("../../fixtures/sandbox.zig");
const SlowDisk = @import("../../fixtures/slow_disk/SlowDisk.zig");
const Call = @import("Call.zig");
const calls = @import("calls.zig");
const Site = @import("Site.zig");
const Rig = @This();

t: *Context,
disk: SlowDisk,
call: Call,
make: *const fn (*Site) anyerror!void,
/// What a whole file holds. It ends with `splat_count` copies of `pattern_len` bytes.
bytes: []const u8,

pub const pattern_len = 100;
pub const splat_count = 30;
/// How long the disk holds a request for a case that has got stuck.
const patience_ms = 4000;

/// A kind of case, of which each call that it `suits` gets one: `area/CALL-suffix`.
pub const Kind = struct {
    area: []const u8,
    suffix: []const u8,
    basis: Case.Basis,
    body: fn (*const Rig) anyerror!void,
    suits: ?fn (Call) bool = null,
};

pub fn casesOf(comptime kinds: []const Kind) []const Case {
    @setEvalBranchQuota(1_000_000);
    var cases: [kinds.len * calls.all.len]Case = undefined;
    var count = 0;
    for (kinds) |kind| for (calls.all, 0..) |row, index| {
        if (kind.suits) |suits| if (!suits(row.call)) continue;
        const name = kind.area ++ "/" ++ row.call.name ++ "-" ++ kind.suffix;
        cases[count] = Case.contract(name, row.call.cites, Body(kind.body).run).with(.{index});
        cases[count] = cases[count].prepared(mount).onlyOnLinux().sinceZig(row.call.traits.first_zig_minor);
        cases[count].basis = kind.basis;
        count += 1;
    };
    const final = cases[0..count].*;
    return &final;
}

fn Body(comptime body: anytype) type {
    return struct {
        fn run(t: *Context, index: usize) anyerror!void {
            return body(try init(t, index));
        }
    };
}

// A process runs one case.
var mounted: SlowDisk = undefined;

fn mount(t: *Context) !void {
    conformance.offer.require(.real_handles);
    try sandbox.ownMounts(t);
    mounted = SlowDisk.mountInOwnNamespace() catch |err| switch (err) {
        error.DeviceMissing => t.skip("/dev/fuse is missing. Run `sudo modprobe fuse`, or start the container " ++
            "with --device /dev/fuse", .{}),
        error.DeviceDenied => t.skip("this user may not open /dev/fuse. Run `sudo chmod 666 /dev/fuse`, or start " ++
            "the container with --device /dev/fuse", .{}),
        error.MountDenied => t.skip("mounting a FUSE file system is denied. Allow it in the container's " ++
            "security profile, or run as root", .{}),
        else => return err,
    };
}

fn init(t: *Context, index: usize) !*const Rig {
    const call, const make = calls.get(index);
    const bytes = t.randomBytes(Site.start + @as(usize, if (call.traits.is_large) 300_000 else 6_000));
    const tail = bytes[bytes.len - splat_count * pattern_len ..];
    for (tail[pattern_len..], 0..) |*byte, at| byte.* = tail[at];
    mounted.setCaching(call.traits.is_cached);
    const rig = try t.arena.create(Rig);
    rig.* = .{ .t = t, .disk = mounted, .call = call, .make = make, .bytes = bytes };
    if (call.traits.is_map) try rig.chooseMapping();
    return rig;
}

/// The kernel cannot map a file that bypasses the page cache. A runtime that then makes a copy does its
/// own transfers, which are what can go wrong. Any other gets a file that can be mapped.
fn chooseMapping(rig: *Rig) !void {
    const t = rig.t;
    const file = try t.dir.createFile(t.plain, SlowDisk.mount_point ++ "/probe", .{ .read = true });
    defer file.close(t.plain);
    try file.setLength(t.plain, 1);
    var map = file.createMemoryMap(t.io, .{ .len = 1 }) catch {
        rig.call.traits.is_cached = true;
        return rig.disk.setCaching(true);
    };
    map.destroy(t.io);
}

/// Injects `fault`. Unless it names its requests, it affects those that do the call's work.
pub fn inject(rig: *const Rig, fault: SlowDisk.Fault) void {
    var whole = fault;
    if (whole.requests.count() == 0) whole.requests = rig.call.requests;
    whole.patience_ms = fault.patience_ms orelse patience_ms;
    rig.disk.inject(whole);
}

pub fn heal(rig: *const Rig) void {
    rig.disk.inject(.{});
    rig.disk.release();
}

/// Each place at which a fault can meet the call: in its work, in a lookup, and after some progress.
pub fn stages(rig: *const Rig) []const Stage {
    if (rig.call.traits.has_path and !rig.call.requests.contains(.lookup)) return &.{ .work, .lookup };
    return if (rig.call.movesData() and !rig.call.traits.is_cached) &.{ .work, .progress } else &.{.work};
}

pub const Stage = enum {
    work,
    lookup,
    progress,

    /// `fault`, aimed at this stage.
    pub fn aim(stage: Stage, rig: *const Rig, fault: SlowDisk.Fault) SlowDisk.Fault {
        var aimed = fault;
        if (stage == .lookup) aimed.requests = .initOne(.lookup);
        if (stage != .progress) return aimed;
        // The header of a copy is written by itself.
        aimed.spared = if (rig.call.effect == .copies and rig.call.requests.contains(.write)) 2 else 1;
        if (!rig.call.traits.is_large) aimed.bytes_max = if (rig.call.effect == .lists) 130 else 2500;
        return aimed;
    }

    pub fn describe(stage: Stage) []const u8 {
        return switch (stage) {
            .work => "",
            .lookup => " in a lookup",
            .progress => " after some progress",
        };
    }
};

/// Who makes the call. A runtime may treat the caller of `init` differently from its tasks.
pub const Maker = enum {
    task,
    caller,

    pub fn run(maker: Maker, t: *Context, function: anytype, args: std.meta.ArgsTuple(@TypeOf(function))) !void {
        // The caller also stands in where the runtime starts no tasks.
        if (maker == .caller or !conformance.offer.has(.concurrency)) return @call(.auto, function, args);
        var future = t.io.concurrent(function, args) catch return @call(.auto, function, args);
        return future.await(t.io);
    }
};

/// A runtime may learn from quick calls to expect that the next one is quick too.
pub fn makeQuickCalls(rig: *const Rig) !void {
    for (0..300) |_| _ = try rig.t.dir.statFile(rig.t.io, ".", .{});
}

/// For a thread of the case's own, which must go on even if the runtime is stuck.
pub fn pauseThread(microseconds: u20) void {
    _ = linux.nanosleep(&.{ .sec = 0, .nsec = @as(isize, microseconds) * std.time.ns_per_us }, null);
}
