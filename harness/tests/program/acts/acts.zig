//! A user's program that does what its first argument says.

const std = @import("std");
const Io = std.Io;

pub const std_options: std.Options = .{ .log_level = .warn };
pub const greeting = "from the root file";

const Act = enum {
    io,
    own,
    single,
    idle,
    copy,
    folder,
    cat,
    varies,
    order,
    status,
    fails,
    panics,
    again,
    flood,
    weighs,
    hangs,
    serve,
};

pub fn main(init: std.process.Init) !u8 {
    const io = init.io;
    const arguments = try init.minimal.args.toSlice(init.arena.allocator());
    switch (std.meta.stringToEnum(Act, arguments[1]).?) {
        .io => {
            std.log.info("the root file's options leave this out", .{});
            std.log.warn("{s}", .{@import("root").greeting});
            if (init.environ_map.contains("IOBENCH_PROGRAM")) return error.SawIobench;
            try say(io, "{s} in {s}\n", .{ arguments[0], init.environ_map.get("PWD").? });
        },
        .own => {
            var threaded: Io.Threaded = .init(init.gpa, .{ .concurrent_limit = .nothing });
            defer threaded.deinit();
            var task = threaded.io().concurrent(nothing, .{}) catch return 0;
            task.await(threaded.io());
            return 7;
        },
        .single => for ([_]Io{ io, Io.Threaded.global_single_threaded.io() }) |each| try say(each, "x\n", .{}),
        .idle => {},
        .copy => {
            const text = try Io.Dir.cwd().readFileAlloc(io, arguments[2], init.arena.allocator(), .unlimited);
            const file = try Io.Dir.cwd().createFile(io, "copied", .{ .exclusive = true });
            defer file.close(io);
            try file.writePositionalAll(io, text, 0);
            try Io.Dir.cwd().deleteFile(io, arguments[2]);
        },
        .cat => {
            var reader = Io.File.stdin().reader(io, &.{});
            const text = try reader.interface.allocRemaining(init.arena.allocator(), .unlimited);
            if (text.len == 0) return error.NoInput;
            try say(io, "{s}", .{text});
        },
        .varies => {
            try say(io, "at {d}\n", .{Io.Timestamp.now(io, .real).nanoseconds});
            try say(io, "{s}", .{try Io.Dir.cwd().readFileAlloc(io, "data", init.arena.allocator(), .unlimited)});
        },
        .folder => try Io.Dir.cwd().createDir(io, "made", .default_dir),
        .order => {
            var group: Io.Group = .init;
            for ([_]u8{ 30, 20, 10 }) |ms| group.async(io, sayLater, .{ io, ms });
            try group.await(io);
        },
        .status => {
            try say(io, "leaving\n", .{});
            std.process.exit(3);
        },
        .fails => _ = try Io.Dir.cwd().openFile(io, "absent", .{}),
        .panics => @panic("on purpose"),
        .again => {
            var child = try std.process.spawn(io, .{ .argv = &.{ arguments[0], "idle" } });
            return (try child.wait(io)).exited;
        },
        .flood => for (0..200) |_| try Io.File.stdout().writeStreamingAll(io, &@as([50_000]u8, @splat('\n'))),
        .weighs => {
            const memory = try std.heap.page_allocator.alloc(u8, 64 << 20);
            @memset(memory, 1);
            std.heap.page_allocator.free(memory);
            try io.sleep(.fromMilliseconds(50), .awake);
        },
        .hangs => try io.sleep(.fromSeconds(600), .awake),
        .serve => try @import("server.zig").serve(io, arguments[2], arguments[3]),
    }
    return 0;
}

fn nothing() void {}

fn sayLater(io: Io, ms: u8) void {
    io.sleep(.fromMilliseconds(ms), .awake) catch return;
    Io.File.stdout().writeStreamingAll(io, &.{ 'A' + ms, '\n' }) catch return;
}

fn say(io: Io, comptime format: []const u8, arguments: anytype) !void {
    var out = Io.File.stdout().writerStreaming(io, &.{});
    try out.interface.print(format, arguments);
}
