//! How waits end: a futex for no reason, a sleep late, and a batch one operation at a time.

const std = @import("std");
const Io = std.Io;
const Chaos = @import("Chaos.zig");
const transfers = @import("transfers.zig");

pub fn futexWait(chaos: *Chaos, address: *const u32, expected: u32, timeout: Io.Timeout) Io.Cancelable!void {
    const inner = chaos.inner;
    const dice = chaos.dice();
    if (!dice.takes(.early_wake)) return inner.vtable.futexWait(inner.userdata, address, expected, timeout);
    if (dice.random().boolean()) return inner.checkCancel();
    const soon: Io.Clock.Duration = .{ .raw = .fromMicroseconds(dice.random().uintAtMost(u32, 4000)), .clock = .awake };
    const left = timeout.toDurationFromNow(inner) orelse soon;
    return inner.vtable.futexWait(inner.userdata, address, expected, .{ .duration = if (left.raw.nanoseconds < soon.raw.nanoseconds) left else soon });
}

pub fn futexWaitUncancelable(chaos: *Chaos, address: *const u32, expected: u32) void {
    const old = chaos.inner.swapCancelProtection(.blocked);
    defer _ = chaos.inner.swapCancelProtection(old);
    futexWait(chaos, address, expected, .none) catch unreachable;
}

/// As late as a timer wheel with a coarse tick.
pub fn sleep(chaos: *Chaos, timeout: Io.Timeout) Io.Cancelable!void {
    try chaos.inner.vtable.sleep(chaos.inner.userdata, timeout);
    if (chaos.dice().takes(.late_wake)) try chaos.inner.sleep(.fromMilliseconds(1), .awake);
}

/// Does the first operation alone, and waits for it, as a runtime without concurrency would.
pub fn batchAwaitAsync(chaos: *Chaos, batch: *Io.Batch) Io.Cancelable!void {
    const index = batch.submitted.head;
    if (index == .none or batch.completed.head != .none) return chaos.inner.checkCancel();
    const storage = &batch.storage[index.toIndex()];
    const result = try transfers.operate(chaos, storage.submission.operation);
    batch.submitted.head = storage.submission.node.next;
    if (batch.submitted.head == .none) batch.submitted.tail = .none;
    storage.* = .{ .completion = .{ .node = .{ .next = .none }, .result = result } };
    batch.completed = .{ .head = index, .tail = index };
}

/// Receives one message, however many have arrived.
pub fn batchAwaitConcurrent(chaos: *Chaos, batch: *Io.Batch, timeout: Io.Timeout) Io.Batch.AwaitConcurrentError!void {
    var index = batch.submitted.head;
    while (index != .none) {
        const submission = &batch.storage[index.toIndex()].submission;
        if (submission.operation == .net_receive) {
            const messages = &submission.operation.net_receive.message_buffer;
            messages.len = @min(messages.len, 1);
        }
        index = submission.node.next;
    }
    return batch.awaitConcurrent(chaos.inner, timeout);
}
