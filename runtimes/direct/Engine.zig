//! Reads and writes files through a fixed pool of buffers. One thread or task uses it at a time.
//!
//! Every transfer holds one buffer. `submitRead` and `submitWrite` queue transfers, and `next`
//! gives them back as they finish; `read` and `write` do both for one transfer. Nothing waits for
//! a buffer, since only the caller could free one: an empty pool is `error.PoolEmpty`.

const std = @import("std");
const assert = std.debug.assert;
const Io = std.Io;
const linux = std.os.linux;
const errors = @import("errors.zig");
const files = @import("files.zig");
const Buffer = Pool.Buffer;
const Counts = @import("Counts.zig");
const Diagnostic = @import("Diagnostic.zig");
const File = @import("File.zig");
const Nudge = @import("Nudge.zig");
const Options = @import("Options.zig");
const Pool = @import("Pool.zig");
const Ring = @import("Ring.zig");
const Rings = @import("Rings.zig");
const Transfer = @import("Transfer.zig");
const Engine = @This();

counts: Counts = .{},

gpa: std.mem.Allocator,
options: Options,
pool: Pool,
rings: Rings,
table: []?File,
/// By the index of their buffers.
transfers: []Transfer,
/// Finished, and not yet given out by `next`.
finished: std.Deque(u16),
/// Submitted, and not yet given out by `next`.
pending: u16 = 0,
/// In flight through the page cache.
cached: u16 = 0,
/// The result of the entry that `perform` waits for.
performed: ?i32 = null,
nudge: Nudge = .{},

pub const Completion = struct {
    /// As given with the transfer.
    tag: u64,
    result: Result,
};

pub const Result = union(enum) {
    /// The caller must release it. It is shorter than asked only at the end of the file.
    read: Error!Buffer,
    /// All was written, or it is an error. Either way the buffer is back in the pool.
    write: Error!void,
};

pub const Error = errors.Error;
pub const InitError = Rings.InitError || error{ InvalidOptions, OutOfMemory };
pub const SubmitReadError = error{ PoolEmpty, TooLong, FileTooBig };
pub const SubmitWriteError = error{ Misaligned, FileTooBig };
pub const WriteError = SubmitWriteError || Error || Io.Cancelable;

pub const OpenOptions = files.OpenOptions;
pub const OpenError = files.OpenError;
pub const open = files.open;
pub const adopt = files.adopt;
pub const allocate = files.allocate;
pub const sync = files.sync;
pub const close = files.close;

/// The `user_data` of an entry that is no transfer.
const performing = std.math.maxInt(u64);

/// The engine may be moved until its first use.
pub fn init(gpa: std.mem.Allocator, options: Options) InitError!Engine {
    try options.check();
    var pool: Pool = try .init(gpa, options.buffers, options.buffer_bytes + options.slack_bytes, options.huge_pages);
    errdefer pool.deinit(gpa);
    const table = try gpa.alloc(?File, options.files);
    errdefer gpa.free(table);
    @memset(table, null);
    const transfers = try gpa.alloc(Transfer, options.buffers);
    errdefer gpa.free(transfers);
    for (transfers) |*unused| unused.outcome = .SUCCESS;
    var finished: std.Deque(u16) = try .initCapacity(gpa, options.buffers);
    errdefer finished.deinit(gpa);
    const rings: Rings = try .init(options);
    return .{
        .gpa = gpa,
        .options = options,
        .pool = pool,
        .rings = rings,
        .table = table,
        .transfers = transfers,
        .finished = finished,
    };
}

/// Waits for the transfers in flight, and closes the files. All buffers become invalid.
pub fn deinit(engine: *Engine) void {
    for (engine.table) |*place| if (place.*) |*file| engine.close(file);
    assert(engine.cached == 0);
    assert(engine.nudge.file == null);
    engine.rings.deinit();
    engine.pool.deinit(engine.gpa);
    engine.finished.deinit(engine.gpa);
    engine.gpa.free(engine.transfers);
    engine.gpa.free(engine.table);
    engine.* = undefined;
}

/// A buffer of `buffer_bytes` to fill for a write. It holds what its last user left in it.
pub fn acquire(engine: *Engine) error{PoolEmpty}!Buffer {
    return engine.pool.lend(try engine.take(), 0, engine.options.buffer_bytes);
}

pub fn release(engine: *Engine, buffer: Buffer) void {
    engine.pool.put(engine.pool.reclaim(buffer));
}

/// Queues a read at any offset, of any length that fits a buffer once it is aligned.
pub fn submitRead(engine: *Engine, file: *File, offset: u64, len: usize, tag: u64) SubmitReadError!void {
    _ = try engine.startRead(file, offset, len, tag);
    engine.pending += 1;
}

/// Queues a write of `buffer.bytes`. Unless this fails, the buffer is the engine's from now on.
pub fn submitWrite(engine: *Engine, file: *File, offset: u64, buffer: Buffer, tag: u64) SubmitWriteError!void {
    try engine.startWrite(file, offset, buffer, tag);
    engine.pending += 1;
}

/// Starts the queued transfers without waiting. Every call that waits does so too.
pub fn flush(engine: *Engine) void {
    engine.rings.flush();
}

/// Waits for any submitted transfer to finish. Null if there is none. After `error.Canceled`
/// the transfers go on, and a later call gives them.
pub fn next(engine: *Engine) Io.Cancelable!?Completion {
    assert(engine.finished.len <= engine.pending);
    if (engine.pending == 0) return null;
    if (engine.options.io) |io| try io.checkCancel();
    while (engine.finished.len == 0) try engine.advance();
    engine.pending -= 1;
    return engine.deliver(engine.finished.popFront().?);
}

/// `submitRead`, and a wait for that read alone.
pub fn read(engine: *Engine, file: *File, offset: u64, len: usize) (SubmitReadError || Error || Io.Cancelable)!Buffer {
    return (try engine.claim(try engine.startRead(file, offset, len, 0))).result.read;
}

/// `submitWrite`, and a wait for that write alone. It takes the buffer even when it fails.
/// After `error.Canceled` the write goes on.
pub fn write(engine: *Engine, file: *File, offset: u64, buffer: Buffer) WriteError!void {
    engine.startWrite(file, offset, buffer, 0) catch |err| {
        engine.release(buffer);
        return err;
    };
    return (try engine.claim(buffer.index)).result.write;
}

fn take(engine: *Engine) error{PoolEmpty}!u16 {
    return engine.pool.take() catch {
        // The buffer of a cancelled call comes back only when its completion is seen.
        engine.flush();
        _ = engine.reap();
        return engine.pool.take();
    };
}

fn startRead(engine: *Engine, file: *File, offset: u64, len: usize, tag: u64) SubmitReadError!u16 {
    const skip: u32 = @intCast(offset & (file.alignment - 1));
    if (len > engine.pool.stride or std.mem.alignForward(usize, skip + len, file.alignment) > engine.pool.stride) {
        const problem = "a read of {d} bytes at {d}, aligned to {d}, does not fit a buffer of {d}";
        const figures = .{ len, offset, file.alignment, engine.pool.stride };
        return Diagnostic.fail(engine.options.diagnostic, error.TooLong, problem, figures);
    }
    const span: u32 = @intCast(std.mem.alignForward(usize, skip + len, file.alignment));
    try engine.checkRange(offset - skip, span);
    const index = try engine.take();
    engine.start(index, .{
        .file = file,
        .kind = .read,
        .offset = offset - skip,
        .span = span,
        .skip = skip,
        .len = @intCast(len),
        .tag = tag,
    });
    return index;
}

fn startWrite(engine: *Engine, file: *File, offset: u64, buffer: Buffer, tag: u64) SubmitWriteError!void {
    const starts_buffer = buffer.bytes.ptr == engine.pool.bytesOf(buffer.index).ptr;
    if (!starts_buffer or (offset | buffer.bytes.len) & (file.alignment - 1) != 0) {
        const problem = "a write of {d} bytes at {d} must be aligned to {d} bytes, and begin where its buffer does";
        const figures = .{ buffer.bytes.len, offset, file.alignment };
        return Diagnostic.fail(engine.options.diagnostic, error.Misaligned, problem, figures);
    }
    assert(buffer.bytes.len <= engine.pool.stride);
    const len: u32 = @intCast(buffer.bytes.len);
    try engine.checkRange(offset, len);
    const index = engine.pool.reclaim(buffer);
    engine.start(index, .{ .file = file, .kind = .write, .offset = offset, .span = len, .len = len, .tag = tag });
}

/// Also keeps out the offset -1, which io_uring takes for the file's own position.
fn checkRange(engine: *Engine, offset: u64, len: u32) error{FileTooBig}!void {
    if (offset +| len <= std.math.maxInt(i64)) return;
    return Diagnostic.fail(engine.options.diagnostic, error.FileTooBig, "no file reaches the offset {d}", .{offset});
}

fn start(engine: *Engine, index: u16, transfer: Transfer) void {
    assert(engine.transfers[index].outcome != null); // The buffer's last transfer has finished.
    assert(transfer.file == &engine.table[transfer.file.index].?); // This engine has the file open.
    assert(transfer.skip + transfer.len <= transfer.span);
    assert((transfer.offset | transfer.span) & (transfer.file.alignment - 1) == 0);
    engine.transfers[index] = transfer;
    transfer.file.in_flight += 1;
    engine.cached += @intFromBool(!transfer.file.is_direct);
    engine.push(index);
}

fn push(engine: *Engine, index: u16) void {
    assert(!engine.pool.is_lent[index]); // The kernel and the caller never hold a buffer at once.
    const transfer = &engine.transfers[index];
    engine.rings.of(transfer.file).push(transfer.entry(&engine.pool, index));
}

fn claim(engine: *Engine, index: u16) Io.Cancelable!Completion {
    const transfer = &engine.transfers[index];
    transfer.claimant = .call;
    errdefer transfer.claimant = .nobody;
    while (transfer.outcome == null) try engine.advance();
    return engine.deliver(index);
}

fn deliver(engine: *Engine, index: u16) Completion {
    const transfer = &engine.transfers[index];
    assert(transfer.claimant != .nobody);
    const succeeded = transfer.outcome.? == .SUCCESS;
    if (succeeded and transfer.kind == .read) {
        const buffer = engine.pool.lend(index, transfer.skip, transfer.useful());
        return .{ .tag = transfer.tag, .result = .{ .read = buffer } };
    }
    engine.pool.put(index);
    if (succeeded) return .{ .tag = transfer.tag, .result = .{ .write = {} } };
    const err = errors.fail(engine.options.diagnostic, @tagName(transfer.kind), transfer.outcome.?);
    return .{ .tag = transfer.tag, .result = if (transfer.kind == .read) .{ .read = err } else .{ .write = err } };
}

/// Handles the completions that there are, or else waits for some.
fn advance(engine: *Engine) Io.Cancelable!void {
    if (engine.reap() or try engine.rings.wait(engine.cached > 0) != .stalled) return;
    if (engine.nudge.send(&engine.rings.polled.?, engine.transfers, engine.pool.scratch())) engine.counts.nudges += 1;
}

fn reap(engine: *Engine) bool {
    var any = false;
    while (engine.rings.pop()) |entry| : (any = true) switch (entry.user_data) {
        performing => engine.performed = entry.res,
        Nudge.user_data => engine.nudge.finish(),
        else => |index| engine.account(@intCast(index), entry.res),
    };
    return any;
}

fn account(engine: *Engine, index: u16, result: i32) void {
    const transfer = &engine.transfers[index];
    transfer.account(result);
    if (transfer.outcome == null) {
        engine.counts.resubmissions += 1;
        return engine.push(index);
    }
    transfer.file.in_flight -= 1;
    engine.cached -= @intFromBool(!transfer.file.is_direct);
    engine.counts.add(transfer);
    switch (transfer.claimant) {
        .queue => engine.finished.pushBackAssumeCapacity(index),
        .call => {},
        .nobody => engine.pool.put(index),
    }
}

/// For `files.zig`: waits for the file's transfers, and cannot be cancelled.
pub fn drain(engine: *Engine, file: *const File) void {
    while (file.in_flight > 0) engine.advanceUncancelable();
}

/// For `files.zig`: runs one entry that is no transfer, and returns its result. It cannot be
/// cancelled, so the entry may point into the caller's stack.
pub fn perform(engine: *Engine, ring: *Ring, entry: linux.io_uring_sqe) i32 {
    var marked = entry;
    marked.user_data = performing;
    engine.performed = null;
    ring.push(marked);
    while (engine.performed == null) engine.advanceUncancelable();
    return engine.performed.?;
}

fn advanceUncancelable(engine: *Engine) void {
    const io = engine.options.io orelse return engine.advance() catch unreachable;
    const before = io.swapCancelProtection(.blocked);
    defer _ = io.swapCancelProtection(before);
    engine.advance() catch unreachable;
}
