//! A completion loop with callbacks, on io_uring or epoll.
//!
//! The caller owns every `Completion` and `Timer`, and keeps it in place until its callback has
//! run. A loop on io_uring belongs to the thread that made it, and one on epoll to one thread at a
//! time. Only `wake` may be called from any.
//!
//! ```zig
//! var read: loop.Completion = .{ .fd = socket, .operation = .{ .receive = message }, .callback = onRead };
//! my_loop.submit(&read);
//! my_loop.run(null); // sleeps until something happens, then runs the callbacks
//! ```

pub const Loop = @import("Loop.zig");
pub const Completion = @import("Completion.zig");
pub const Timer = @import("Timer.zig");
pub const Fifo = @import("fifo.zig").Fifo;
pub const descriptors = @import("descriptors.zig");
pub const clock = @import("clock.zig");
pub const statx = @import("status.zig").statx;

test {
    _ = Timer;
    _ = @import("fifo.zig");
    _ = @import("status.zig");
    _ = @import("tests.zig");
}
