//! Many coroutines on one-page stacks, resumed in turn.

const std = @import("std");
const iobench = @import("iobench");

pub const about: iobench.Scenario = .{
    .name = "coroutines",
    .version = 1,
    .kind = .steady,
    .description = "Resumes coroutines with 4 KiB stacks in turn; each suspends at once.",
    .why = "Shows what a switch costs once the stacks no longer fit in the caches and the TLB.",
    .operation = "switch",
    .own_api = "coro",
    .params = &.{.{ .name = "count", .description = "how many coroutines", .max = 1_000_000_000 }},
    .sweeps = .{
        .quick = &.{"count=10,1k,10k,1M"},
        .standard = &.{"count=1,10,100,1k,10k,100k,1M"},
        .full = &.{"count=1,10,100,300,1k,3k,10k,30k,100k,300k,1M"},
    },
    .gate = .{ .sweep = "count=1k" },
    .published = true,
};

pub const Params = struct { count: u32 = 1000 };

/// Frames with safety checks may not fit in a page.
const stack_bytes = if (std.debug.runtime_safety) 16 * 1024 else 4096;

pub fn needs(params: Params) iobench.Scenario.Needs {
    const count: u64 = params.count;
    return .{
        .time_ns = count * 4 * std.time.ns_per_us,
        .memory_bytes = count * (stack_bytes + 16),
    };
}

pub fn On(comptime coro: type) type {
    return struct {
        trial: *iobench.Trial,
        stacks: []align(4096) u8,
        coroutines: []coro.Coroutine(void),
        /// A slice may be shorter than a lap, so the next one goes on from here.
        next: usize = 0,
        /// Each coroutine adds its number when resumed.
        checksum: u64 = 0,

        pub fn init(self: *@This(), trial: *iobench.Trial, params: Params) !void {
            const count: usize = params.count;
            const total_bytes = count * stack_bytes;
            const stacks = try trial.gpa.alignedAlloc(u8, .fromByteUnits(4096), total_bytes);
            errdefer trial.gpa.free(stacks);
            const coroutines = try trial.gpa.alloc(coro.Coroutine(void), count);
            errdefer trial.gpa.free(coroutines);
            self.* = .{ .trial = trial, .stacks = stacks, .coroutines = coroutines };
            for (coroutines, 0..) |*coroutine, i| {
                const stack: coro.Stack = @alignCast(stacks[i * stack_bytes ..][0..stack_bytes]);
                coroutine.* = try coro.start(countTurns, .{ &self.checksum, i + 1 }, stack);
            }
        }

        fn countTurns(checksum: *u64, number: u64) void {
            while (true) {
                coro.suspendFrame();
                checksum.* +%= number;
            }
        }

        pub fn run(self: *@This(), ops: u64) !u64 {
            const resumes = (ops + 1) / 2;
            const coroutines = self.coroutines;
            var expected = self.checksum;
            var next = self.next;
            for (0..resumes) |_| {
                coro.resumeFrame(coroutines[next].frame);
                next += 1;
                expected +%= next;
                if (next == coroutines.len) next = 0;
            }
            self.next = next;
            if (self.checksum != expected) {
                return self.trial.wrong("a resume ran the wrong coroutine, or none", .{});
            }
            return 2 * resumes;
        }

        pub fn deinit(self: *@This()) void {
            self.trial.gpa.free(self.coroutines);
            self.trial.gpa.free(self.stacks);
        }
    };
}
