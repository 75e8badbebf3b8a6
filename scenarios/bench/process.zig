//! Runs child processes.

const std = @import("std");
const iobench = @import("iobench");
const shares = @import("task/shares.zig");
const Process = @This();

pub const about: iobench.Scenario = .{
    .name = "process",
    .version = 1,
    .kind = .steady,
    .group = .processes,
    .description = "std.process.run starts a shell that prints one line, reads its output and waits for it.",
    .why = "Build tools and test runners start thousands of children, and a runtime decides how each is made and awaited.",
    .operation = "child",
    .params = &.{.{ .name = "children", .description = "how many run at once", .max = 256 }},
    .sweeps = .{
        .standard = &.{ "children=1", "children=8 threads=1,4" },
        .full = &.{ "children=1,8,64", "children=8 threads=1,2,4,8,16" },
    },
};

pub const Params = struct { children: u16 = 1 };

pub fn needs(params: Params) iobench.Scenario.Needs {
    const children: u64 = params.children;
    // While a child starts, both ends of three pipes are open, and /dev/null.
    return .{ .slice_ns = @max(5, children) * std.time.ns_per_ms, .descriptors = 7 * children };
}

trial: *iobench.Trial,
children: u16,
/// Makes each child's output differ. It orders nothing else, so `.monotonic` is enough.
serial: std.atomic.Value(u64) = .init(0),

pub fn init(self: *Process, trial: *iobench.Trial, params: Params) !void {
    self.* = .{ .trial = trial, .children = params.children };
}

fn runChildren(self: *Process, _: usize, count: u64) !void {
    const gpa = self.trial.gpa;
    for (0..count) |_| {
        const serial = self.serial.fetchAdd(1, .monotonic);
        var buffer: [20]u8 = undefined;
        const number = try std.fmt.bufPrint(&buffer, "{d}", .{serial});
        const argv = [_][]const u8{ "/bin/sh", "-c", "echo $0; exit $(($0 % 100))", number };
        const result = try std.process.run(gpa, self.trial.io, .{ .argv = &argv });
        defer gpa.free(result.stdout);
        defer gpa.free(result.stderr);
        if (!std.mem.eql(u8, std.mem.trimEnd(u8, result.stdout, "\n"), number)) {
            return self.trial.wrong("child {d} printed '{s}'", .{ serial, result.stdout });
        }
        if (result.term != .exited or result.term.exited != serial % 100) {
            return self.trial.wrong("child {d} did not end with status {d}", .{ serial, serial % 100 });
        }
    }
}

pub fn run(self: *Process, ops: u64) !u64 {
    return shares.run(self.trial, self.children, ops, self, runChildren);
}

pub fn deinit(_: *Process) void {}
