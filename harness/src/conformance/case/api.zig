//! What a conformance case is written with. See docs/development.md#adding-a-conformance-case.
//!
//! ```zig
//! pub const cases = [_]conformance.Case{
//!     contract("cancel/sleep-is-interrupted", "Io.sleep", sleepIsInterrupted),
//! };
//!
//! fn sleepIsInterrupted(t: *Context) !void {
//!     try t.expectCanceledDuring(Io.sleep, .{ t.io, .fromSeconds(3600), .awake });
//! }
//! ```

pub const Case = @import("Case.zig");
pub const Context = @import("Context.zig");
pub const Program = @import("Program.zig");
pub const Rule = @import("Rule.zig");
pub const Suite = @import("Suite.zig");
pub const offer = @import("offer.zig");
pub const os = @import("os.zig");
pub const posix = @import("posix.zig");
pub const stand_in = @import("stand_in.zig");
pub const windows = @import("windows.zig");

pub const contract = Case.contract;
pub const customary = Case.customary;
