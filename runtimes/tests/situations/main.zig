//! Small programs that must work on both runtimes: `situations RUNTIME FILE.FUNCTION`. Without
//! arguments it lists them. Each is a public function of one of `files`, and fails or hangs if
//! the runtime does it wrong. One that this machine cannot set up exits with `skipped_status`.

const std = @import("std");
const linux = std.os.linux;
const Runtime = @import("Runtime.zig");

const files = .{
    .neighbours = @import("neighbours.zig"),
    .descriptors = @import("descriptors.zig"),
    .process = @import("process.zig"),
    .diagnostics = @import("diagnostics.zig"),
    .disk = @import("disk.zig"),
    .files = @import("files.zig"),
    .refusals = @import("refusals.zig"),
    .scheduling = @import("scheduling.zig"),
    .beneath = @import("beneath.zig"),
    .caller = @import("caller.zig"),
    .forks = @import("forks.zig"),
    .frames = @import("frames.zig"),
    .fuse = @import("fuse.zig"),
    .interruptions = @import("interruptions.zig"),
    .kept_threads = @import("kept_threads.zig"),
    .long_calls = @import("long_calls.zig"),
    .sandbox = @import("sandbox.zig"),
    .signals = @import("signals.zig"),
    .startup = @import("startup.zig"),
};

const skipped_status = 77;

pub fn main(init: std.process.Init.Minimal) !void {
    const arguments = init.args.vector;
    inline for (comptime std.meta.fieldNames(@TypeOf(files))) |file| {
        inline for (comptime std.meta.declarations(@field(files, file))) |declaration| {
            const function = if (@typeInfo(@TypeOf(declaration)) == .pointer) declaration else declaration.name;
            const name = file ++ "." ++ function;
            if (arguments.len == 1) {
                std.debug.print("{s}\n", .{name});
            } else if (std.mem.eql(u8, name, std.mem.span(arguments[2]))) {
                const kind = std.meta.stringToEnum(Runtime.Kind, std.mem.span(arguments[1])).?;
                return run(@field(@field(files, file), function), kind);
            }
        }
    }
    if (arguments.len != 1) return error.UnknownSituation;
}

fn run(situation: *const fn (Runtime.Kind) anyerror!void, kind: Runtime.Kind) !void {
    if (kind == .default_one_cpu) try confineToOneCpu();
    situation(kind) catch |err| return if (err == error.SkipZigTest) std.process.exit(skipped_status) else err;
}

/// Keeps the CPU that the process is on, so that tests that run side by side do not all share one.
fn confineToOneCpu() !void {
    var cpu: u32 = undefined;
    if (linux.syscall3(.getcpu, @intFromPtr(&cpu), 0, 0) != 0) return error.UnknownCpu;
    var set: linux.cpu_set_t = @splat(0);
    set[cpu / @bitSizeOf(usize)] = @as(usize, 1) << @intCast(cpu % @bitSizeOf(usize));
    try linux.sched_setaffinity(0, &set);
}
