//! Stacks, and the switch from one to another. This layer knows no scheduler.
//!
//! ```zig
//! var home: fiber.Context = undefined;
//! var guest: fiber.Context = .init(stack, greet, &home);
//! home.switchTo(&guest); // returns when `greet` switches back to `home`
//! ```

pub const Context = @import("Context.zig");
pub const StackPool = @import("StackPool.zig");
pub const StackCache = @import("StackCache.zig");
pub const Thread = @import("Thread.zig");
pub const ThreadLock = @import("ThreadLock.zig");
pub const overflow = @import("overflow.zig");

test {
    _ = Context;
    _ = StackPool;
    _ = StackCache;
    _ = Thread;
    _ = ThreadLock;
}
