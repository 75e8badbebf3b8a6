//! An `Io` that passes each call on to another, and takes the liberties that the contract allows.
//!
//! ```zig
//! var chaos: Chaos = .{ .inner = threaded.io(), .seed = 1 };
//! try work(chaos.io());
//! ```

const std = @import("std");
const Io = std.Io;
const forward = @import("forward");
const Dice = @import("Dice.zig");
const Chaos = @This();

/// It must keep a task on one thread, and run no other task there meanwhile, as `Threaded` does.
inner: Io,
seed: u64,
/// How many tasks are waiting to start. Only a count, so monotonic.
late_tasks: std.atomic.Value(u32) = .init(0),

/// Each has functions that are named after vtable entries, and that take a `*Chaos` first.
const liberties = .{ @import("starts.zig"), @import("waits.zig"), @import("transfers.zig") };

/// The running task's own, so that what a task meets does not depend on how threads interleave.
pub threadlocal var task_dice: ?Dice = null;

pub fn io(chaos: *Chaos) Io {
    return .{ .userdata = chaos, .vtable = &vtable };
}

pub fn dice(chaos: *Chaos) *Dice {
    if (task_dice == null) task_dice = .init(chaos.seed);
    return &task_dice.?;
}

const vtable = forward.vtable(struct {
    pub fn call(comptime name: []const u8, userdata: ?*anyopaque, arguments: anytype) forward.Result(name) {
        const chaos: *Chaos = @ptrCast(@alignCast(userdata));
        inline for (liberties) |file| {
            if (@hasDecl(file, name)) return @call(.auto, @field(file, name), .{chaos} ++ arguments);
        }
        return forward.to(chaos.inner, name, arguments);
    }
});
