//! A coroutine and its resumer bounce control between them.

const iobench = @import("iobench");

pub const about: iobench.Scenario = .{
    .name = "switch",
    .version = 1,
    .kind = .steady,
    .description = "Resumes one coroutine, which suspends at once. That makes two context switches.",
    .why = "A context switch with everything in cache is the least that a stackful scheduler can cost.",
    .operation = "switch",
    .own_api = "coro",
    .published = true,
};

pub const Params = struct {};

pub fn On(comptime coro: type) type {
    return struct {
        trial: *iobench.Trial,
        stack: []align(4096) u8,
        bouncer: coro.Coroutine(void) = undefined,
        bounces: u64 = 0,

        pub fn init(self: *@This(), trial: *iobench.Trial, _: Params) !void {
            const stack = try trial.gpa.alignedAlloc(u8, .fromByteUnits(4096), 64 * 1024);
            errdefer trial.gpa.free(stack);
            self.* = .{ .trial = trial, .stack = stack };
            self.bouncer = try coro.start(bounce, .{&self.bounces}, stack);
        }

        fn bounce(bounces: *u64) void {
            while (true) {
                coro.suspendFrame();
                bounces.* += 1;
            }
        }

        pub fn run(self: *@This(), ops: u64) !u64 {
            const resumes = (ops + 1) / 2;
            const frame = self.bouncer.frame;
            self.bounces = 0;
            for (0..resumes) |_| coro.resumeFrame(frame);
            if (self.bounces != resumes) {
                return self.trial.wrong("{d} resumes, but {d} bounces", .{ resumes, self.bounces });
            }
            return 2 * resumes;
        }

        pub fn deinit(self: *@This()) void {
            self.trial.gpa.free(self.stack);
        }
    };
}
