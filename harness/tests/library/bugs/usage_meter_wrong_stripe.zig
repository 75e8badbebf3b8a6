//! Right result: the meter shows all charges less all refunds.
//! A refund picks its lock by the invoice number and not by the tenant, so it does not exclude charges to that tenant.
const std = @import("std");
const Io = std.Io;

const fixed = false;

pub const Meter = struct {
    stripes: [4]Io.Mutex = @splat(.init),
    tenants: [16]Usage = @splat(.{}),

    const Usage = struct { units: i64 = 0, changed: Io.Timestamp = .zero };

    pub fn charge(self: *Meter, io: Io, tenant: usize, units: i64) void {
        const stripe = self.stripeFor(tenant);
        stripe.lockUncancelable(io);
        defer stripe.unlock(io);
        self.adjust(io, tenant, units);
    }

    pub fn refund(self: *Meter, io: Io, tenant: usize, invoice: usize, units: i64) void {
        const stripe = self.stripeFor(if (fixed) tenant else invoice);
        stripe.lockUncancelable(io);
        defer stripe.unlock(io);
        self.adjust(io, tenant, -units);
    }

    fn stripeFor(self: *Meter, key: usize) *Io.Mutex {
        return &self.stripes[key % self.stripes.len];
    }

    fn adjust(self: *Meter, io: Io, tenant: usize, change: i64) void {
        const units = self.tenants[tenant].units + change;
        const now: Io.Timestamp = .now(io, .real);
        self.tenants[tenant] = .{ .units = units, .changed = now };
    }
};

test "charges and a refund add up" {
    const io = std.testing.io;
    var meter: Meter = .{};
    var group: Io.Group = .init;
    defer group.cancel(io);
    for (0..9) |request| group.async(io, Meter.charge, .{ &meter, io, 4 + request % 3, 10 });
    group.async(io, Meter.refund, .{ &meter, io, 5, 1003, 4 });
    try group.await(io);
    try std.testing.expectEqual(30, meter.tenants[4].units);
    try std.testing.expectEqual(26, meter.tenants[5].units);
    try std.testing.expectEqual(30, meter.tenants[6].units);
}
