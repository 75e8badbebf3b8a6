//! The built-in benchmark scenarios. `scenario-name` lives in `scenario_name.zig`.

const std = @import("std");

/// In the order in which they run.
pub const all = .{
    @import("pingpong.zig"),
    @import("foreign_wake.zig"),
    @import("spawn.zig"),
    @import("spawn_tree.zig"),
    @import("fork_join.zig"),
    @import("mutex.zig"),
    @import("rwlock.zig"),
    @import("fan_in.zig"),
    @import("fan_out.zig"),
    @import("timeout.zig"),
    @import("cancel.zig"),
    @import("compute.zig"),
    @import("lateness.zig"),
    @import("stall.zig"),
    @import("echo.zig"),
    @import("echo_latency.zig"),
    @import("http.zig"),
    @import("http_latency.zig"),
    @import("static_http.zig"),
    @import("stream.zig"),
    @import("churn.zig"),
    @import("udp.zig"),
    @import("idle.zig"),
    @import("switch.zig"),
    @import("coroutines.zig"),
    @import("process.zig"),
    @import("file_calls.zig"),
    @import("tree_walk.zig"),
    @import("log.zig"),
    @import("file_read.zig"),
    @import("file_write.zig"),
    @import("portscan.zig"),
    @import("sleep.zig"),
};

/// The scenario of this name, for a program that drives one itself.
pub fn named(comptime name: []const u8) type {
    for (all) |S| if (std.mem.eql(u8, S.about.name, name)) return S;
    @compileError("there is no scenario named " ++ name);
}

test {
    inline for (all) |S| _ = S;
}
