//! The slow disk's process: one directory of files in memory. A request takes effect when it is
//! answered, so one that is interrupted has none.

const std = @import("std");
const linux = std.os.linux;
const protocol = @import("protocol.zig");
const SlowDisk = @import("SlowDisk.zig");
const Server = @This();

device: linux.fd_t,
shared: *SlowDisk.Shared,
files: std.ArrayList(File) = .empty,
waiting: std.ArrayList(Waiting) = .empty,
created_count: u64 = 0,
prng: std.Random.DefaultPrng = .init(0),

const File = struct { node: u64, name: []const u8, bytes: []u8, size: usize = 0 };

const Message = struct {
    header: protocol.RequestHeader,
    body: []const u8,

    fn fixed(message: Message, T: type) T {
        return std.mem.bytesToValue(T, message.body[0..@sizeOf(T)]);
    }

    fn name(message: Message) []const u8 {
        const start: usize = if (message.header.opcode == .create) @sizeOf(protocol.Create) else 0;
        return std.mem.sliceTo(message.body[start..], 0);
    }
};

/// Owns the body of its message.
const Waiting = struct { message: Message, request: SlowDisk.Request, wait: SlowDisk.Wait, due_ns: ?u64 };

const gpa = std.heap.smp_allocator;
const tick_ns = 500 * std.time.ns_per_us;
const parent_check_ns = 100 * std.time.ns_per_ms;

pub fn run(device: linux.fd_t, shared: *SlowDisk.Shared, parent: linux.pid_t) noreturn {
    _ = linux.prctl(@intFromEnum(linux.PR.SET_PDEATHSIG), @intFromEnum(linux.SIG.KILL), 0, 0, 0);
    var server: Server = .{ .device = device, .shared = shared };
    server.serve(parent) catch |err| std.debug.print("the slow disk's server failed: {t}\n", .{err});
    linux.exit_group(0);
}

fn serve(server: *Server, parent: linux.pid_t) !void {
    var buffer: [2 * SlowDisk.file_size_max]u8 = undefined;
    var checked_ns: u64 = 0;
    while (true) {
        if (now() - checked_ns >= parent_check_ns) {
            if (isEnding(parent)) return;
            checked_ns = now();
        }
        try server.answerDue();
        const len = linux.read(server.device, &buffer, buffer.len);
        switch (linux.errno(len)) {
            .SUCCESS => try server.accept(.{
                .header = std.mem.bytesToValue(protocol.RequestHeader, buffer[0..@sizeOf(protocol.RequestHeader)]),
                .body = buffer[@sizeOf(protocol.RequestHeader)..len],
            }),
            .AGAIN, .INTR, .NOENT => {
                var entry = [_]linux.pollfd{.{ .fd = server.device, .events = linux.POLL.IN, .revents = 0 }};
                const limit_ns: isize = if (server.waiting.items.len == 0) parent_check_ns else tick_ns;
                var limit: linux.timespec = .{ .sec = 0, .nsec = limit_ns };
                _ = linux.ppoll(&entry, 1, &limit, null);
            },
            .NODEV => return,
            else => return error.DeviceUnreadable,
        }
    }
}

/// A killed parent cannot end while a request of its own waits here, so its death signal is not enough.
fn isEnding(parent: linux.pid_t) bool {
    const exiting_or_signaled = 0x404;
    const kill_bit = 1 << 8;
    var buffers: [2][1024]u8 = undefined;
    const path = std.fmt.bufPrint(&buffers[0], "/proc/{d}/stat", .{parent}) catch unreachable;
    const io = std.Io.Threaded.global_single_threaded.io();
    const line = std.Io.Dir.cwd().readFile(io, path, &buffers[1]) catch return true;
    var fields = std.mem.tokenizeScalar(u8, line[std.mem.findScalarLast(u8, line, ')').? + 1 ..], ' ');
    // The numbers are those of proc_pid_stat(5): 9 holds the flags, and 31 the pending signals.
    for (3..32) |number| {
        const value = std.fmt.parseInt(u64, fields.next() orelse break, 10) catch continue;
        if (number == 9 and value & exiting_or_signaled != 0) return true;
        if (number == 31 and value & kill_bit != 0) return true;
    }
    return false;
}

fn now() u64 {
    var time: linux.timespec = undefined;
    _ = linux.clock_gettime(.MONOTONIC, &time);
    return @intCast(time.sec * std.time.ns_per_s + time.nsec);
}

fn accept(server: *Server, message: Message) !void {
    const request: SlowDisk.Request = switch (message.header.opcode) {
        inline .lookup,
        .create,
        .open,
        .read,
        .write,
        .flush,
        .fsync,
        => |opcode| @field(SlowDisk.Request, @tagName(opcode)),
        .interrupt => return server.interrupt(message.fixed(u64)),
        .forget, .batch_forget => return,
        else => return server.answer(message),
    };
    const name = if (request == .lookup or request == .create)
        message.name()
    else if (server.fileOf(message)) |file| file.name else "";
    const wait = waitOf(name, request) orelse return server.answer(message);
    const due_ns: ?u64 = switch (wait) {
        .held, .hung => if (server.shared.holding.load(.seq_cst)) null else return server.answer(message),
        .slow => now() + 20 * std.time.ns_per_ms,
        .brief, .undisturbed => now() + server.prng.random().uintLessThan(u64, 3 * std.time.ns_per_ms),
    };
    const copy: Message = .{ .header = message.header, .body = try gpa.dupe(u8, message.body) };
    try server.waiting.append(gpa, .{ .message = copy, .request = request, .wait = wait, .due_ns = due_ns });
    _ = server.shared.held_count.fetchAdd(1, .seq_cst);
}

fn waitOf(name: []const u8, request: SlowDisk.Request) ?SlowDisk.Wait {
    var parts = std.mem.splitScalar(u8, name, '-');
    const named = std.meta.stringToEnum(SlowDisk.Request, parts.first()) orelse return null;
    if (named != request and named != .any) return null;
    return std.meta.stringToEnum(SlowDisk.Wait, parts.next() orelse return null);
}

fn take(server: *Server, index: usize) Message {
    _ = server.shared.held_count.fetchSub(1, .seq_cst);
    return server.waiting.swapRemove(index).message;
}

fn answerDue(server: *Server) !void {
    const now_ns = now();
    const holding = server.shared.holding.load(.seq_cst);
    var index = server.waiting.items.len;
    while (index > 0) {
        index -= 1;
        const waits = if (server.waiting.items[index].due_ns) |due_ns| now_ns < due_ns else holding;
        if (waits) continue;
        const message = server.take(index);
        defer gpa.free(message.body);
        try server.answer(message);
    }
}

fn interrupt(server: *Server, id: u64) void {
    for (server.waiting.items, 0..) |waiting, index| {
        if (waiting.message.header.id != id) continue;
        _ = server.shared.interrupts.getPtr(waiting.request).getPtr(waiting.wait).fetchAdd(1, .seq_cst);
        if (waiting.wait == .hung) return;
        const message = server.take(index);
        defer gpa.free(message.body);
        return server.reply(message, .INTR, "");
    }
}

fn answer(server: *Server, message: Message) !void {
    switch (message.header.opcode) {
        .init => server.succeed(message, protocol.Greeting{ .write_max = SlowDisk.file_size_max }),
        .flush, .fsync, .release => server.reply(message, .SUCCESS, ""),
        .open => server.succeed(message, protocol.Opened{}),
        .create => {
            server.created_count += 1;
            const file: File = .{
                .node = protocol.root_id + server.created_count,
                .name = try gpa.dupe(u8, message.name()),
                .bytes = try gpa.alloc(u8, SlowDisk.file_size_max),
            };
            @memset(file.bytes, 0);
            try server.files.append(gpa, file);
            server.succeed(message, protocol.Created{ .entry = entryOf(file) });
        },
        .lookup, .unlink => {
            const index = for (server.files.items, 0..) |file, index| {
                if (std.mem.eql(u8, file.name, message.name())) break index;
            } else return server.reply(message, .NOENT, "");
            if (message.header.opcode == .lookup) return server.succeed(message, entryOf(server.files.items[index]));
            const file = server.files.swapRemove(index);
            gpa.free(file.name);
            gpa.free(file.bytes);
            server.reply(message, .SUCCESS, "");
        },
        .getattr, .setattr, .read, .write => {
            if (message.header.node != protocol.root_id) return server.answerOnFile(message);
            server.succeed(message, protocol.AttributesReply{
                .attributes = .{ .inode = protocol.root_id, .size = 0, .mode = linux.S.IFDIR | 0o777 },
            });
        },
        else => server.reply(message, .NOSYS, ""),
    }
}

fn answerOnFile(server: *Server, message: Message) void {
    const file = server.fileOf(message) orelse return server.reply(message, .STALE, "");
    switch (message.header.opcode) {
        .read => {
            const transfer = message.fixed(protocol.Transfer);
            const rest = file.bytes[@min(transfer.offset, file.size)..file.size];
            return server.reply(message, .SUCCESS, rest[0..@min(rest.len, transfer.len)]);
        },
        .write => {
            const transfer = message.fixed(protocol.Transfer);
            if (transfer.offset + transfer.len > file.bytes.len) return server.reply(message, .FBIG, "");
            @memcpy(file.bytes[transfer.offset..][0..transfer.len], message.body[@sizeOf(protocol.Transfer)..]);
            file.size = @max(file.size, transfer.offset + transfer.len);
            return server.succeed(message, protocol.Written{ .len = transfer.len });
        },
        .setattr => {
            const change = message.fixed(protocol.SetAttributes);
            if (change.valid & protocol.SetAttributes.size_valid != 0) {
                if (change.size > file.bytes.len) return server.reply(message, .FBIG, "");
                file.size = change.size;
                @memset(file.bytes[file.size..], 0);
            }
        },
        else => {},
    }
    server.succeed(message, protocol.AttributesReply{ .attributes = entryOf(file.*).attributes });
}

fn fileOf(server: *Server, message: Message) ?*File {
    for (server.files.items) |*file| if (file.node == message.header.node) return file;
    return null;
}

fn entryOf(file: File) protocol.Entry {
    return .{
        .node = file.node,
        .attributes = .{ .inode = file.node, .size = file.size, .mode = linux.S.IFREG | 0o666 },
    };
}

fn succeed(server: *Server, message: Message, result: anytype) void {
    server.reply(message, .SUCCESS, std.mem.asBytes(&result));
}

fn reply(server: *Server, message: Message, code: linux.E, body: []const u8) void {
    const header: protocol.ReplyHeader = .{
        .len = @intCast(@sizeOf(protocol.ReplyHeader) + body.len),
        .negated_errno = -@as(i32, @intFromEnum(code)),
        .id = message.header.id,
    };
    const parts = [_]std.posix.iovec_const{
        .{ .base = std.mem.asBytes(&header), .len = @sizeOf(protocol.ReplyHeader) },
        .{ .base = body.ptr, .len = body.len },
    };
    _ = linux.writev(server.device, &parts, if (body.len == 0) 1 else 2);
}
