//! How an `Engine` is set up.

const std = @import("std");
const Diagnostic = @import("Diagnostic.zig");
const Engine = @import("Engine.zig");
const Wishes = @import("features.zig").Wishes;

/// The size of the pool, and so the most transfers in flight. At most `buffers_max`.
buffers: u16 = 64,
/// The longest transfer. With `slack_bytes`, at most `buffer_bytes_max`.
buffer_bytes: u32 = 512 << 10,
/// Further room in each buffer, so that a read of `buffer_bytes` fits at any offset of a file whose
/// alignment is no more than this. Zero will do where all reads are aligned.
slack_bytes: u32 = 4096,
/// Asks the kernel to back the pool with transparent huge pages, which make a transfer fewer pieces.
huge_pages: bool = true,
/// The most files open at once.
files: u16 = 64,
features: Wishes = .{},
/// Waits go through this, so they suspend the calling task and not its thread, and can be
/// cancelled. Without it they block, and the engine must stay on the thread that made it.
io: ?std.Io = null,
/// An engine of this process, on any thread, whose `sqpoll` thread serves this one too.
/// It must be alive during `init`, and may end at any time after.
share_with: ?*const Engine = null,
/// How long the `sqpoll` thread spins without work before it sleeps.
sqpoll_idle_ms: u32 = 100,
/// How long a wait under `sqpoll` watches the ring before it sleeps. Not used with `io`.
/// The default outlasts a batch of 64 cached 4 KiB reads: waking us for each would slow that thread.
/// A wait for direct transfers that are not polled spins for an eighth of this, from 32 in flight.
spin_ns: u32 = 200 * std.time.ns_per_us,
/// Receives the particulars of an error. It must outlive the engine.
diagnostic: ?*Diagnostic = null,

/// The kernel's limits on registered buffers.
pub const buffers_max = 1 << 14;
pub const buffer_bytes_max = 1 << 30;

pub fn check(options: @This()) error{InvalidOptions}!void {
    const has_pool = options.buffers > 0 and options.buffers <= buffers_max and options.buffer_bytes > 0;
    if (has_pool and options.buffer_bytes +| options.slack_bytes <= buffer_bytes_max and options.files > 0) return;
    const rule = "an engine takes 1 to {d} buffers of 1 to {d} bytes with their slack, and at least one file";
    return Diagnostic.fail(options.diagnostic, error.InvalidOptions, rule, .{ buffers_max, buffer_bytes_max });
}
