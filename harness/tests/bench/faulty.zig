//! `Threaded` with the one fault that the variable FAULT names, so that one build serves all tests.

const std = @import("std");
const iobench = @import("iobench");
const Io = std.Io;
const linux = std.os.linux;

const Fault = enum {
    prints,
    spins,
    wrong_answers,
    skips_tasks,
    garbles_sockets,
    dies_when_accepting,
    spoils_a_byte,
    drops_later_writes,
    panics,
    dies_in_a_slice,
    exits_quietly,
    hangs,
    forks_and_hangs,
    never_runs,
    runs_twice,
    cannot_start,
    refuses_tasks,
    dies_at_shutdown,
    hangs_at_shutdown,
    floods_threads,
    floods_memory,
    fills_mappings,
    fills_descriptors,
    logs_and_exits,
};

pub const std_options: std.Options = .{ .logFn = log };

pub const debug_io: Io = .{ .userdata = Io.Threaded.global_single_threaded, .vtable = &debug_vtable };

const debug_vtable: Io.VTable = vtable: {
    var table = Io.Threaded.global_single_threaded.io().vtable.*;
    table.lockStderr = lockStderr;
    break :vtable table;
};

var sound: *const Io.VTable = undefined;

pub fn run(job: iobench.Job) !void {
    const fault = std.meta.stringToEnum(Fault, job.environ.getPosix("FAULT").?).?;
    var threaded: Io.Threaded = .init(job.gpa, .{ .environ = job.environ });
    defer threaded.deinit();
    sound = threaded.io().vtable;
    var vtable = sound.*;
    const io: Io = .{ .userdata = &threaded, .vtable = &vtable };

    switch (fault) {
        .prints => for (0..20_000) |_| say("{\"event\":\"failed\"} and more than a pipe holds\n"),
        .spins => (try std.Thread.spawn(.{}, spin, .{})).detach(),
        .wrong_answers => {
            vtable.sleep = sleepNot;
            vtable.await = awaitWrongly;
            vtable.fileReadPositional = readElsewhere;
            vtable.netConnectIp = refuseAll;
        },
        .skips_tasks => vtable.groupConcurrent = startNot,
        .garbles_sockets => vtable.netWrite = writeGarbled,
        .dies_when_accepting => vtable.groupConcurrent = startAndDie,
        .spoils_a_byte => {
            vtable.fileReadPositional = readSpoilt;
            vtable.fileWritePositional = writeSpoilt;
        },
        .drops_later_writes => vtable.fileWritePositional = writeUnlessWritten,
        .panics => @panic("the [bold]ring[/bold] is on fire"),
        .dies_in_a_slice => vtable.await = awaitThenDie,
        .exits_quietly => std.process.exit(0),
        .hangs => hang(),
        .forks_and_hangs => {
            vtable.fileReadPositional = readNever;
            vtable.netConnectIp = connectNever;
        },
        .never_runs => return,
        .runs_twice => try job.run(io),
        .cannot_start => return error.SystemOutdated,
        .refuses_tasks => threaded.concurrent_limit = .limited(3),
        .dies_at_shutdown, .hangs_at_shutdown => {},
        // Both floods end by themselves, so that a broken budget fails a test and not the machine.
        .floods_threads => for (0..1000) |_| {
            (std.Thread.spawn(.{}, hang, .{}) catch break).detach();
        },
        .floods_memory => {
            @memset(try job.gpa.alloc(u8, 256 << 20), 1);
            hang();
        },
        .fills_mappings => {
            vtable.groupConcurrent = mapUntilRefused;
            vtable.groupCancel = unmap;
        },
        .fills_descriptors => vtable.groupConcurrent = openUntilRefused,
        .logs_and_exits => {
            std.log.err("unseen", .{});
            std.debug.print("", .{});
            std.process.exit(3);
        },
    }
    try job.run(io);
    if (fault == .dies_at_shutdown) die();
    if (fault == .hangs_at_shutdown) hang();
}

fn say(text: []const u8) void {
    _ = linux.write(1, text.ptr, text.len);
}

fn die() void {
    _ = linux.kill(linux.getpid(), .KILL);
}

fn hang() void {
    while (true) _ = linux.nanosleep(&.{ .sec = 60, .nsec = 0 }, null);
}

fn forkAndHang() noreturn {
    _ = linux.fork();
    hang();
    unreachable;
}

fn spin() void {
    while (true) std.atomic.spinLoopHint();
}

fn log(comptime _: std.log.Level, comptime _: @EnumLiteral(), comptime _: []const u8, _: anytype) void {
    say("through the adapter's std_options\n");
}

fn lockStderr(userdata: ?*anyopaque, mode: ?Io.Terminal.Mode) Io.Cancelable!Io.LockedStderr {
    say("through the adapter's debug_io\n");
    return Io.Threaded.global_single_threaded.io().vtable.lockStderr(userdata, mode);
}

fn sleepNot(_: ?*anyopaque, _: Io.Timeout) Io.Cancelable!void {}

fn awaitWrongly(userdata: ?*anyopaque, future: *Io.AnyFuture, result: []u8, alignment: std.mem.Alignment) void {
    sound.await(userdata, future, result, alignment);
    if (result.len > 0) result[0] ^= 1;
}

fn awaitThenDie(userdata: ?*anyopaque, future: *Io.AnyFuture, result: []u8, alignment: std.mem.Alignment) void {
    sound.await(userdata, future, result, alignment);
    if (result.len > 0) die();
}

const Start = *const fn (*const anyopaque) void;

fn startNot(_: ?*anyopaque, _: *Io.Group, _: []const u8, _: std.mem.Alignment, _: Start) Io.ConcurrentError!void {}

/// Gives up its mappings when the group is canceled, as a runtime does its stacks.
fn mapUntilRefused(_: ?*anyopaque, group: *Io.Group, _: []const u8, _: std.mem.Alignment, _: Start) Io.ConcurrentError!void {
    const page = std.heap.pageSize();
    const size = 2 * page << 20;
    const base = linux.mmap(null, size, .{}, .{ .TYPE = .PRIVATE, .ANONYMOUS = true, .NORESERVE = true }, -1, 0);
    mapped = @as([*]u8, @ptrFromInt(base))[0..size];
    var offset: usize = 0;
    while (offset < size and linux.errno(linux.mprotect(mapped.ptr + offset, page, .{ .READ = true })) == .SUCCESS) offset += 2 * page;
    group.token.store(group, .release);
    return error.ConcurrencyUnavailable;
}

var mapped: []u8 = &.{};

fn unmap(_: ?*anyopaque, group: *Io.Group, _: *anyopaque) void {
    _ = linux.munmap(mapped.ptr, mapped.len);
    group.token.store(null, .release);
}

fn openUntilRefused(_: ?*anyopaque, _: *Io.Group, _: []const u8, _: std.mem.Alignment, _: Start) Io.ConcurrentError!void {
    while (linux.errno(linux.dup(0)) == .SUCCESS) {}
    return error.ConcurrencyUnavailable;
}

fn startAndDie(_: ?*anyopaque, _: *Io.Group, _: []const u8, _: std.mem.Alignment, _: Start) Io.ConcurrentError!void {
    die();
}

fn writeGarbled(
    userdata: ?*anyopaque,
    socket: Io.net.Socket.Handle,
    _: []const u8,
    _: []const []const u8,
    _: usize,
) Io.net.Stream.Writer.Error!usize {
    return sound.netWrite(userdata, socket, "", &.{"?"}, 1);
}

fn readElsewhere(userdata: ?*anyopaque, file: Io.File, data: []const []u8, _: u64) Io.File.ReadPositionalError!usize {
    return sound.fileReadPositional(userdata, file, data, 0);
}

/// A byte that is no stamp, in the block at 64 KiB.
fn readSpoilt(userdata: ?*anyopaque, file: Io.File, data: []const []u8, offset: u64) Io.File.ReadPositionalError!usize {
    defer data[0][5000] ^= @intFromBool(offset == 64 << 10);
    return sound.fileReadPositional(userdata, file, data, offset);
}

fn writeSpoilt(userdata: ?*anyopaque, file: Io.File, header: []const u8, data: []const []const u8, splat: usize, offset: u64) Io.File.WritePositionalError!usize {
    @constCast(data[0])[5000] ^= @intFromBool(offset == 64 << 10);
    defer @constCast(data[0])[5000] ^= @intFromBool(offset == 64 << 10);
    return sound.fileWritePositional(userdata, file, header, data, splat, offset);
}

/// Writes only over what the harness put there, and so leaves an earlier sample's data in place.
fn writeUnlessWritten(userdata: ?*anyopaque, file: Io.File, header: []const u8, data: []const []const u8, splat: usize, offset: u64) Io.File.WritePositionalError!usize {
    var page: [4096]u8 align(4096) = undefined;
    _ = linux.pread(file.handle, &page, page.len, @intCast(offset));
    if (std.mem.readInt(u64, page[0..8], .little) != iobench.Trial.stamp(offset)) return data[0].len;
    return sound.fileWritePositional(userdata, file, header, data, splat, offset);
}

fn readNever(_: ?*anyopaque, _: Io.File, _: []const []u8, _: u64) Io.File.ReadPositionalError!usize {
    forkAndHang();
}

fn connectNever(_: ?*anyopaque, _: *const Io.net.IpAddress, _: Io.net.IpAddress.ConnectOptions) Io.net.IpAddress.ConnectError!Io.net.Socket {
    forkAndHang();
}

fn refuseAll(_: ?*anyopaque, _: *const Io.net.IpAddress, _: Io.net.IpAddress.ConnectOptions) Io.net.IpAddress.ConnectError!Io.net.Socket {
    return error.ConnectionRefused;
}
