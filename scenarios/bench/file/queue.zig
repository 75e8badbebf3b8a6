//! Keeps `depth` transfers in flight on the direct-I/O engine, from one thread.

const std = @import("std");
const Trial = @import("iobench").Trial;
const contents = @import("contents.zig");
const parameters = @import("parameters.zig");
const Pass = @import("Pass.zig");

/// `direct` is the engine's module, which the adapter supplies.
pub fn Queue(comptime direct: type) type {
    return struct {
        pass: *Pass,
        engine: direct.Engine,
        file: *direct.File,
        diagnostic: direct.Diagnostic,

        const Self = @This();
        const features = std.meta.fieldNames(direct.Feature);

        /// Times a pass that calls `submit(queue, offset, tag)` for each block, and
        /// `complete(queue, offset, result)` when that is done.
        pub fn run(
            trial: *Trial,
            params: parameters.Params,
            direction: parameters.Direction,
            comptime submit: anytype,
            comptime complete: anytype,
        ) !u64 {
            var pass: Pass = try .init(trial, params);
            defer pass.deinit();
            var queue: Self = undefined;
            try queue.init(&pass);
            defer queue.engine.deinit();
            if (direction == .write) try queue.fillBuffers();
            return pass.measure(direction, transferAll, .{ &queue, submit, complete });
        }

        /// Reports the features that the engine got.
        fn init(queue: *Self, pass: *Pass) !void {
            const trial = pass.trial;
            queue.pass = pass;
            queue.diagnostic = .{};
            var options: direct.Options = .{
                .buffers = pass.params.depth,
                .buffer_bytes = pass.params.block,
                // So that its buffers are of the size that fio has.
                .slack_bytes = 0,
                .diagnostic = &queue.diagnostic,
            };
            inline for (features) |name| {
                @field(options.features, name) = std.meta.stringToEnum(direct.Wish, @tagName(@field(pass.params, name))).?;
            }
            queue.engine = direct.Engine.init(trial.gpa, options) catch |err| return queue.explain(err);
            errdefer queue.engine.deinit();
            queue.file = queue.engine.adopt(trial.file.?.handle) catch |err| return queue.explain(err);
            inline for (features) |name| {
                try trial.detail(name, "{f}", .{queue.file.features.get(@field(direct.Feature, name))});
            }
        }

        fn fillBuffers(queue: *Self) !void {
            const gpa = queue.pass.trial.gpa;
            const buffers = try gpa.alloc(direct.Buffer, queue.pass.params.depth);
            defer gpa.free(buffers);
            for (buffers) |*buffer| buffer.* = try queue.engine.acquire();
            for (buffers) |buffer| {
                contents.fill(buffer.bytes);
                queue.engine.release(buffer);
            }
        }

        fn transferAll(queue: *Self, comptime submit: anytype, comptime complete: anytype) !void {
            const pass = queue.pass;
            var turn: u64 = 0;
            var now_ns = Trial.now();
            while (turn < @min(pass.params.depth, pass.blocks())) : (turn += 1) try queue.begin(submit, turn, now_ns);
            while (try queue.engine.next()) |done| {
                now_ns = Trial.now();
                pass.times_ns[done.tag] = now_ns - pass.times_ns[done.tag];
                complete(queue, pass.offsetOf(done.tag), done.result) catch |err| return queue.explain(err);
                if (turn < pass.blocks()) try queue.begin(submit, turn, now_ns);
                turn += 1;
            }
        }

        /// While a transfer is in flight, its place in `times_ns` holds when it began.
        fn begin(queue: *Self, comptime submit: anytype, turn: u64, now_ns: u64) !void {
            queue.pass.times_ns[turn] = now_ns;
            submit(queue, queue.pass.offsetOf(turn), turn) catch |err| return queue.explain(err);
        }

        fn explain(queue: *Self, err: anyerror) anyerror {
            const known: anyerror = switch (err) {
                error.FeatureRefused, error.IoUringUnavailable, error.Misaligned => error.Unsupported,
                error.NoSpaceLeft, error.DiskQuota => error.SystemResources,
                else => err,
            };
            queue.pass.trial.fail(known, "{s}", .{queue.diagnostic.message()});
            return known;
        }
    };
}
