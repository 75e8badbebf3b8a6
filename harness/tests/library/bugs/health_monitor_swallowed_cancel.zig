//! Right result: stopping the monitor ends all of its probes.
//! A probe canceled while it waits for the lock treats that as a skipped report and goes on probing for ever.
const std = @import("std");
const Io = std.Io;

const fixed = false;

pub const Monitor = struct {
    probes: Io.Group = .init,
    first_report: Io.Event = .unset,
    mutex: Io.Mutex = .init,
    reports: [3]u32 = @splat(0),

    pub fn start(self: *Monitor, io: Io) !void {
        errdefer self.stop(io);
        for (0..self.reports.len) |backend| try self.probes.concurrent(io, probe, .{ self, io, backend });
    }

    pub fn stop(self: *Monitor, io: Io) void {
        self.probes.cancel(io);
    }

    fn probe(self: *Monitor, io: Io, backend: usize) Io.Cancelable!void {
        while (true) {
            // One missing report does no harm: there will be another soon.
            self.report(io, backend) catch |err| if (fixed) return err;
            try io.sleep(.fromSeconds(5), .awake);
        }
    }

    fn report(self: *Monitor, io: Io, backend: usize) !void {
        try self.mutex.lock(io);
        self.reports[backend] +|= 1;
        self.mutex.unlock(io);
        self.first_report.set(io);
    }
};

test "the monitor reports and then stops" {
    const io = std.testing.io;
    var monitor: Monitor = .{};
    try monitor.start(io);
    defer monitor.stop(io);
    try monitor.first_report.wait(io);
    monitor.stop(io);
    try std.testing.expect(!std.mem.allEqual(u32, &monitor.reports, 0));
}
