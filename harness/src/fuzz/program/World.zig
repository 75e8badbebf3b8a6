//! What a sequential program holds, and what its calls are written with.

const std = @import("std");
const Io = std.Io;
const linux = std.os.linux;
const Digest = @import("Digest.zig");
const Observer = @import("Observer.zig");
const kernel = @import("kernel.zig");
const paths = @import("paths.zig");
const program = @import("program.zig");
const World = @This();

io: Io,
/// Emptied before each step.
scratch: std.heap.FixedBufferAllocator,
/// What the current step has to say besides its error. It is compared with the reference's.
notes: Io.Writer,
how: program.How = .directly,
root: kernel.Fd,
root_path: []const u8,
/// Few, so that calls collide. A call names one by its position here.
handles: [10]?Handle = @splat(null),
handles_made: u32 = 0,
has_used_zero: bool = false,
letters: []const u8,
letters_used: usize = 0,
/// Repeats stop when this is large, so that the folder stays small.
bytes_moved: usize = 0,

pub const Handle = struct {
    fd: kernel.Fd,
    kind: Kind,
    flags: Io.File.Flags = .{ .nonblocking = false },
    can_read: bool = true,
    can_write: bool = true,
    /// Never used twice, unlike a position or a descriptor.
    id: u32 = 0,
    /// The id of the other end of a pipe or a connection.
    peer: u32 = 0,
    /// A bound on the kernel's memory that has been used by writes to the peer.
    written: usize = 0,
    lock: Io.File.Lock = .none,
    /// It has been duplicated, so a lock would not be its own.
    is_shared: bool = false,
    map: ?Io.File.MemoryMap = null,
    map_is_writable: bool = false,
    /// Of a listener: the ids of the clients that it has not accepted yet, and how many fit.
    clients: [3]u32 = @splat(0),
    client_count: u8 = 0,
    backlog: u31 = 0,
    /// Of a Unix listener: its inode, or the hash of its abstract name.
    name: u64 = 0,

    /// `place` is a file that was opened with `path_only`, or a directory that was opened as a file.
    /// `listing` is a directory that can be iterated. `port` is bound and does not listen.
    pub const Kind = enum { file, appending, place, pipe, dir, listing, listener, port, stream, datagram };

    pub fn file(handle: Handle) Io.File {
        return .{ .handle = handle.fd, .flags = handle.flags };
    }

    pub fn dir(handle: Handle) Io.Dir {
        return .{ .handle = handle.fd };
    }

    pub fn socket(handle: Handle) Io.net.Socket {
        return .{ .handle = handle.fd, .address = kernel.Address.of(handle.fd).loopback() orelse .{ .ip4 = .loopback(0) } };
    }
};

/// The most bytes that one call moves.
pub const most_bytes = 200_000;
const letters_period = 4093;

/// Takes each step, and writes down its result and what it has changed.
pub fn play(io: Io, whole: program.Program, log: program.Log) !void {
    var w: World = try .init(io);
    var observer: Observer = .{};
    try observer.look(&w, null, 0);
    for (whole.steps, log.progress, 1..) |step, *progress, number| {
        for (0..step.times) |_| {
            progress.begin();
            const result = w.take(step);
            try log.transcript.print("{d} ", .{number});
            if (result) try log.transcript.writeAll("ok") else |err| try log.transcript.print("error.{t}", .{err});
            try log.transcript.print("{s}\n", .{w.notes.buffered()});
            progress.end(result);
            if (result == error.Skipped or w.bytes_moved > 10 * most_bytes or log.transcript.end > 100_000) break;
        }
        if (number % whole.conditions.look_every == 0 or number == whole.steps.len) try observer.look(&w, log.transcript, number);
    }
    for (&w.handles) |*slot| if (slot.*) |*handle| w.close(handle);
    kernel.close(w.root);
}

/// What `init` makes.
pub const furniture = "the files a (9,000 bytes), b (10) and d/a (100), the empty folder e, and the links to-a, to-d and to-c";

/// Makes the folder `w` in the working directory, with a few things to work on, and enters it.
fn init(io: Io) !World {
    const pages = std.heap.page_allocator;
    const letters = try pages.alloc(u8, most_bytes + 2 * letters_period);
    var prng: std.Random.DefaultPrng = .init(0);
    prng.fill(letters[0..letters_period]);
    for (letters[0..letters_period]) |*letter| letter.* = 'a' + letter.* % 26;
    for (1..letters.len / letters_period) |i| @memcpy(letters[i * letters_period ..][0..letters_period], letters[0..letters_period]);
    const cwd = try pages.alloc(u8, Io.Dir.max_path_bytes);
    const scratch_bytes = 4 << 20;
    var w: World = .{
        .io = io,
        // Not `alloc`, which touches every page in a debug build.
        .scratch = .init((pages.rawAlloc(scratch_bytes, .@"16", 0) orelse return error.OutOfMemory)[0..scratch_bytes]),
        .notes = .fixed(try pages.alloc(u8, 1024)),
        .root = kernel.open(linux.AT.FDCWD, ".", .{ .DIRECTORY = true, .CLOEXEC = true }) orelse return error.NoScratchFolder,
        .root_path = cwd[0 .. (kernel.call(linux.getcwd, .{ cwd.ptr, cwd.len }) orelse return error.NoScratchFolder) - 1],
        .letters = letters,
    };
    for ([_][:0]const u8{ "w", "w/d", "w/e" }) |name| _ = linux.mkdir(name, 0o777);
    _ = kernel.call(linux.chdir, .{"w"}) orelse return error.NoScratchFolder;
    inline for (.{ .{ "a", 9000 }, .{ "b", 10 }, .{ "d/a", 100 } }) |row| {
        const fd = kernel.open(linux.AT.FDCWD, row[0], .{ .ACCMODE = .WRONLY, .CREAT = true }) orelse return error.NoScratchFolder;
        kernel.write(fd, w.bytes(row[1]));
        kernel.close(fd);
    }
    inline for (.{ .{ "a", "to-a" }, .{ "d", "to-d" }, .{ "c", "to-c" } }) |link| _ = linux.symlink(link[0], link[1]);
    return w;
}

/// Makes a step's call, in the way that the step asks for.
fn take(w: *World, step: program.Step) anyerror!void {
    w.scratch.reset();
    w.notes.end = 0;
    w.how = step.how;
    if (step.how == .directly) return program.perform(w, step.call);
    var task = try w.io.concurrent(takeInTask, .{ w, step });
    return if (step.how == .in_task) task.await(w.io) else task.cancel(w.io);
}

fn takeInTask(w: *World, step: program.Step) anyerror!void {
    if (step.how == .in_task) return program.perform(w, step.call);
    if (w.io.sleep(.fromSeconds(3600), .awake)) return error.SleepEndedEarly else |_| w.io.recancel();
    if (step.how == .protected) _ = w.io.swapCancelProtection(.blocked);
    const result = program.perform(w, step.call);
    if (step.how == .protected) _ = w.io.swapCancelProtection(.unblocked);
    const is_pending = w.io.checkCancel() == error.Canceled;
    if (is_pending == (result == error.Canceled)) return if (is_pending) error.CancelArrivedTwice else error.CancelWasLost;
    if (step.how == .protected or result == error.Skipped) return result;
    if (result) return w.note(still_pending, .{}) else |_| {}
    // A call that has another reason to fail may give either.
    w.notes.end = 0;
    return error.Canceled;
}

pub const still_pending = "the cancel request is still pending";

pub fn note(w: *World, comptime format: []const u8, arguments: anytype) void {
    w.notes.print(", " ++ format, arguments) catch {}; // Too long: its start is enough.
}

/// Notes a path, without the scratch folder's name, which differs from run to run.
pub fn notePath(w: *World, text: []const u8) void {
    w.note("{f}", .{Digest.of(w.withoutRoot(text))});
}

pub fn withoutRoot(w: *World, text: []const u8) []const u8 {
    if (text.len > 0 and std.mem.startsWith(u8, w.root_path, text)) return w.print("({d} bytes of {s})", .{ text.len, paths.root });
    return if (std.mem.cutPrefix(u8, text, w.root_path)) |rest| w.print("{s}{s}", .{ paths.root, rest }) else text;
}

/// Every path goes through here on its way to the runtime.
pub fn path(w: *World, text: []const u8) []const u8 {
    if (!paths.isConfined(text)) @panic("the path could leave the scratch folder");
    // More letters follow, so that a runtime that expects a zero byte there is found out.
    const rest = std.mem.cutPrefix(u8, text, paths.root);
    const padded = w.print("{s}{s}z\x00", .{ if (rest == null) "" else w.root_path, rest orelse text });
    return padded[0 .. padded.len - 2];
}

pub fn print(w: *World, comptime format: []const u8, arguments: anytype) []u8 {
    return std.fmt.allocPrint(w.scratch.allocator(), format, arguments) catch @panic("the step needs too much memory");
}

pub fn alloc(w: *World, comptime T: type, len: usize) []T {
    // One more, because Threaded gives the kernel an empty slice's pointer too.
    return (w.scratch.allocator().alloc(T, len + 1) catch @panic("the step needs too much memory"))[0..len];
}

/// Letters that differ from the last ones, so that a misplaced stretch shows.
pub fn bytes(w: *World, len: usize) []const u8 {
    w.letters_used += 101;
    w.bytes_moved += len;
    return w.letters[w.letters_used % letters_period ..][0..len];
}

/// The first handle of one of these kinds, from position `from` on and round.
pub fn pick(w: *World, from: u8, kinds: []const Handle.Kind) error{Skipped}!*Handle {
    for (0..w.handles.len) |offset| {
        const handle = &(w.handles[(from + offset) % w.handles.len] orelse continue);
        if (std.mem.findScalar(Handle.Kind, kinds, handle.kind) != null) return handle;
    }
    return error.Skipped;
}

/// The directory that a path starts from. Null is the working directory.
pub fn dir(w: *World, from: ?u8) Io.Dir {
    return (w.pick(from orelse return .cwd(), &.{ .dir, .listing }) catch return .cwd()).dir();
}

pub fn find(w: *World, id: u32) ?*Handle {
    for (&w.handles) |*slot| if (slot.*) |*handle| if (handle.id == id) return handle;
    return null;
}

pub fn positionOf(w: *World, handle: *const Handle) usize {
    return (@intFromPtr(handle) - @intFromPtr(&w.handles)) / @sizeOf(?Handle);
}

/// Takes the first free position. If there is none, it closes the oldest handle.
pub fn keep(w: *World, handle: Handle) *Handle {
    var slot = &w.handles[0];
    for (&w.handles) |*other| {
        if (slot.* != null and (other.* == null or other.*.?.id < slot.*.?.id)) slot = other;
    }
    if (slot.*) |*oldest| w.close(oldest);
    w.handles_made += 1;
    slot.* = handle;
    slot.*.?.id = w.handles_made;
    w.note("handle {d}", .{w.positionOf(&slot.*.?)});
    return &slot.*.?;
}

pub const Number = enum { next, above_1023, zero };

/// Moves a descriptor that the runtime has not seen yet, if that number can be had.
pub fn renumber(w: *World, fd: kernel.Fd, number: Number) kernel.Fd {
    const moved = switch (number) {
        .next => null,
        .above_1023 => kernel.call(linux.fcntl, .{ fd, linux.F.DUPFD_CLOEXEC, 1024 }),
        .zero => if (w.has_used_zero) null else kernel.call(linux.dup3, .{ fd, 0, @bitCast(linux.O{ .CLOEXEC = true }) }),
    };
    w.has_used_zero = w.has_used_zero or number == .zero;
    if (moved != null) kernel.close(fd);
    return @intCast(moved orelse return fd);
}

pub fn close(w: *World, handle: *Handle) void {
    const closing = w.release(handle);
    switch (closing.kind) {
        .file, .appending, .place, .pipe => closing.file().close(w.io),
        .dir, .listing => closing.dir().close(w.io),
        .listener, .port, .stream, .datagram => closing.socket().close(w.io),
    }
}

/// Frees the handle's position, and leaves it to the caller to close it.
pub fn release(w: *World, handle: *Handle) Handle {
    if (handle.map) |*map| map.destroy(w.io);
    const released = handle.*;
    w.handles[w.positionOf(handle)] = null;
    return released;
}
