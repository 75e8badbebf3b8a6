//! Right result: a command that is quiet for a while is noted as slow, and its output is still collected.
//! After a timeout the loop adds the read to the batch again although it is still pending there, which panics.
const std = @import("std");
const Io = std.Io;

const fixed = false;

pub const Runner = struct {
    /// How long a command may print nothing before it is noted as slow.
    quiet: Io.Timeout = .{ .duration = .{ .raw = .fromMilliseconds(1000), .clock = .awake } },
    max_quiet_spells: u32 = 30,
    quiet_spells: u32 = 0,

    /// Runs a command and returns what it printed, which the caller frees.
    pub fn capture(self: *Runner, gpa: std.mem.Allocator, io: Io, argv: []const []const u8) ![]u8 {
        var child = try std.process.spawn(io, .{ .argv = argv, .stdout = .pipe });
        defer child.kill(io);
        var output: std.ArrayList(u8) = .empty;
        defer output.deinit(gpa);
        try self.collect(gpa, io, child.stdout.?, &output);
        // The command has closed its output and is about to exit. It must be reaped even under a cancel.
        const protection = io.swapCancelProtection(.blocked);
        defer _ = io.swapCancelProtection(protection);
        const term = try child.wait(io);
        if (term != .exited or term.exited != 0) return error.CommandFailed;
        return output.toOwnedSlice(gpa);
    }

    fn collect(self: *Runner, gpa: std.mem.Allocator, io: Io, pipe: Io.File, output: *std.ArrayList(u8)) !void {
        var chunk: [256]u8 = undefined;
        const vector = [_][]u8{&chunk};
        var storage: [1]Io.Operation.Storage = undefined;
        var batch: Io.Batch = .init(&storage);
        defer batch.cancel(io);
        var pending = false;
        self.quiet_spells = 0;
        while (true) {
            if (!pending) batch.addAt(0, .{ .file_read_streaming = .{ .file = pipe, .data = &vector } });
            if (fixed) pending = true;
            batch.awaitConcurrent(io, self.quiet) catch |err| switch (err) {
                error.Timeout => {
                    self.quiet_spells += 1;
                    if (self.quiet_spells > self.max_quiet_spells) return error.CommandStalled;
                    continue;
                },
                else => return err,
            };
            while (batch.next()) |completion| {
                pending = false;
                const len = completion.result.file_read_streaming catch |err| switch (err) {
                    error.EndOfStream => return,
                    else => return err,
                };
                try output.appendSlice(gpa, chunk[0..len]);
            }
        }
    }
};

test "the output of a command is captured" {
    const gpa = std.testing.allocator;
    var runner: Runner = .{};
    const output = try runner.capture(gpa, std.testing.io, &.{ "/bin/sh", "-c", "echo compiling; echo linking" });
    defer gpa.free(output);
    try std.testing.expectEqualStrings("compiling\nlinking\n", output);
}
