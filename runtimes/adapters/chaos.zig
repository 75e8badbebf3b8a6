//! One task at a time, in virtual time, with every choice made from a seed. `iobench test` searches its schedules.

const iobench = @import("iobench");
const chaos = @import("chaos");

/// iobench shows the seed of a failure, and does not compare this runtime's times.
pub const is_seeded = true;
/// `iobench test` instruments the tests, and gives each run a `chaos.Trial`.
pub const searches = true;
pub const leaves_out = .{ .real_time, .parallelism };

pub fn run(job: iobench.Job) !void {
    const planned: ?*const chaos.Trial = @ptrCast(@alignCast(job.trial));
    const trial: chaos.Trial = if (planned) |given| given.* else .{
        .strategy = .{ .seed = job.seed },
        .schedule = .{ .is_real_time = job.is_timed },
        .keeps_to_one_core = true,
    };
    const io = try chaos.start(job.gpa, .{ .environ = job.environ, .trial = trial });
    defer chaos.stop();
    job.describe(.{ .backend = "threads" });
    try job.run(io);
}
