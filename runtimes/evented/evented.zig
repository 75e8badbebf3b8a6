//! A `std.Io` of stackful coroutines on several threads, with epoll for sockets and io_uring for disks.
//!
//! ```zig
//! const rt = try evented.Runtime.init(gpa, .{ .environ = environ });
//! defer rt.deinit();
//! const io = rt.io();
//! var answer = try io.concurrent(think, .{io});
//! try answer.await(io);
//! ```

pub const Runtime = @import("Runtime.zig");

test {
    _ = @import("cpus.zig");
    _ = @import("RunQueue.zig");
    _ = @import("tests.zig");
}
