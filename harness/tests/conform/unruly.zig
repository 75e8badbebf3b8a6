//! `Threaded`, misbehaving in the way that the variable UNRULY names, so that one build serves
//! every test of the command. Most habits are in `randomSecure`, which `random/secure-*` call.

const std = @import("std");
const Io = std.Io;
const iobench = @import("iobench");

const Habit = enum {
    none,
    refuses_to_start,
    panics,
    segfaults,
    hangs,
    fails_every_other_time,
    fills_the_disk,
    claims_a_full_disk,
    is_killed,
    drops_arguments,
    cannot_spawn,
    names_no_errors,
    leaks_sockets,
};

var habit: Habit = .none;
var real: Io = undefined;

pub fn run(job: iobench.Job) !void {
    habit = std.meta.stringToEnum(Habit, job.environ.getPosix("UNRULY") orelse "none").?;
    if (habit == .refuses_to_start) return error.NotToday;
    var threaded: Io.Threaded = .init(job.gpa, .{ .environ = job.environ });
    defer threaded.deinit();
    real = threaded.io();
    var vtable = real.vtable.*;
    vtable.randomSecure = randomSecure;
    switch (habit) {
        .drops_arguments => vtable.processSpawn = spawnBare,
        .cannot_spawn => vtable.processSpawn = cannotSpawn,
        .leaks_sockets => vtable.netListenIp = listenLeaking,
        .names_no_errors => inline for (.{ "dirDeleteDir", "dirRename" }) |name| {
            @field(vtable, name) = iobench.forward.entry(name, Unnamed);
        },
        else => {},
    }
    job.describe(.{ .backend = "unruly", .threads = job.threads });
    try job.run(.{ .userdata = real.userdata, .vtable = &vtable });
}

/// The child gets no environment either, so it never has this habit itself.
fn spawnBare(_: ?*anyopaque, options: std.process.SpawnOptions) std.process.SpawnError!std.process.Child {
    var bare = options;
    const nothing: std.process.Environ.Map = .init(std.heap.page_allocator);
    bare.argv = options.argv[0..1];
    bare.environ_map = &nothing;
    return std.process.spawn(real, bare);
}

fn cannotSpawn(_: ?*anyopaque, _: std.process.SpawnOptions) std.process.SpawnError!std.process.Child {
    @panic("no children");
}

fn listenLeaking(
    userdata: ?*anyopaque,
    address: *const Io.net.IpAddress,
    options: Io.net.IpAddress.ListenOptions,
) Io.net.IpAddress.ListenError!Io.net.Socket {
    _ = std.os.linux.eventfd(0, std.os.linux.EFD.CLOEXEC);
    return real.vtable.netListenIp(userdata, address, options);
}

const Unnamed = struct {
    pub fn call(comptime name: []const u8, _: ?*anyopaque, arguments: anytype) iobench.forward.Result(name) {
        return iobench.forward.to(real, name, arguments) catch |err|
            if (err == error.Canceled) err else error.Unexpected;
    }
};

fn randomSecure(_: ?*anyopaque, buffer: []u8) Io.RandomSecureError!void {
    switch (habit) {
        .none, .refuses_to_start, .drops_arguments, .cannot_spawn, .names_no_errors, .leaks_sockets => {},
        .panics => {
            std.debug.print("last words \x1b[31m\x00\xff\n", .{});
            @panic("<b>&\"]]> [red]");
        },
        .segfaults => @as(*volatile u8, @ptrFromInt(8)).* = 0,
        .hangs => try real.sleep(.fromSeconds(3600), .awake),
        // As another program might. The tests give it a small disk of its own.
        .fills_the_disk => {
            habit = .none;
            const filler = Io.Dir.cwd().createFile(real, "../filler", .{}) catch return error.EntropyUnavailable;
            defer filler.close(real);
            for (0..1024) |_| filler.writeStreamingAll(real, &@as([64 * 1024]u8, @splat(1))) catch break;
        },
        .claims_a_full_disk => @panic("error.NoSpaceLeft"),
        .is_killed => std.posix.raise(.KILL) catch {},
        .fails_every_other_time => {
            // The case's folder lies in TMPDIR, which outlasts it. Only a first call counts.
            habit = .none;
            Io.Dir.cwd().deleteFile(real, "../turn") catch {
                Io.Dir.cwd().writeFile(real, .{ .sub_path = "../turn", .data = "" }) catch {};
                return error.EntropyUnavailable;
            };
        },
    }
    return real.randomSecure(buffer);
}
