//! Right result: when a step fails, all that depend on it are skipped and the build returns the error.
//! A skipped step never says that it is done, so an I/O error two or more steps before the end hangs the build.
const std = @import("std");
const Io = std.Io;

const fixed = false;

/// Makes the file `output` from the output of the step `needs`, if any, followed by `text`.
pub const Step = struct {
    output: []const u8,
    text: []const u8,
    needs: ?*Step = null,
    done: Io.Event = .unset,
    outcome: union(enum) { skipped, built, failed: anyerror } = .skipped,

    fn run(self: *Step, io: Io, dir: Io.Dir) Io.Cancelable!void {
        if (self.needs) |needed| {
            needed.done.wait(io) catch |err| return self.fail(io, err);
            if (needed.outcome != .built) {
                if (fixed) self.done.set(io);
                return;
            }
        }
        self.make(io, dir) catch |err| return self.fail(io, err);
        self.outcome = .built;
        self.done.set(io);
    }

    fn fail(self: *Step, io: Io, err: anyerror) Io.Cancelable!void {
        self.outcome = .{ .failed = err };
        self.done.set(io);
        if (err == error.Canceled) return error.Canceled;
    }

    fn make(self: *Step, io: Io, dir: Io.Dir) !void {
        var buffer: [256]u8 = undefined;
        const input: []const u8 = if (self.needs) |needed| try dir.readFile(io, needed.output, &buffer) else "";
        const file = try dir.createFile(io, self.output, .{ .exclusive = true });
        defer file.close(io);
        try file.writeStreamingAll(io, input);
        try file.writeStreamingAll(io, self.text);
    }
};

/// Runs every step as soon as its input is there, and returns the first failure.
pub fn build(io: Io, dir: Io.Dir, steps: []const *Step) !void {
    var group: Io.Group = .init;
    defer group.cancel(io);
    for (steps) |step| try group.concurrent(io, Step.run, .{ step, io, dir });
    try group.await(io);
    for (steps) |step| if (step.outcome == .failed) return step.outcome.failed;
}

test "a chain of steps is built in order" {
    const io = std.testing.io;
    var tmp = std.testing.tmpDir(.{});
    defer tmp.cleanup();
    var generate: Step = .{ .output = "app.c", .text = "source" };
    var compile: Step = .{ .output = "app.o", .text = " compiled", .needs = &generate };
    var link: Step = .{ .output = "app", .text = " linked", .needs = &compile };
    try build(io, tmp.dir, &.{ &link, &compile, &generate });
    var buffer: [64]u8 = undefined;
    try std.testing.expectEqualStrings("source compiled linked", try tmp.dir.readFile(io, "app", &buffer));
}
