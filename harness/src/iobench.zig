//! What adapters, scenarios and conformance cases see of the harness.

pub const Dialogue = @import("scenario/Dialogue.zig");
pub const Histogram = @import("scenario/Histogram.zig");
pub const Job = @import("Job.zig");
pub const Scenario = @import("scenario/Scenario.zig");
pub const Trial = @import("scenario/Trial.zig");
pub const conformance = @import("conformance/case/api.zig");
pub const forward = @import("forward");
pub const zbench = @import("zbench.zig");

/// The built-in scenario of this name, for a program that drives one itself.
pub const scenario = @import("scenarios").named;

test {
    @import("std").testing.refAllDecls(@This());
}
