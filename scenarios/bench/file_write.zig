//! Overwrites a file once through, with many writes in flight. The harness reads it back.

const iobench = @import("iobench");
const contents = @import("file/contents.zig");
const tasks = @import("file/tasks.zig");
const parameters = @import("file/parameters.zig");
const Pass = @import("file/Pass.zig");
const Trial = iobench.Trial;

pub const about: iobench.Scenario = .{
    .name = "file-write",
    .version = 2,
    .kind = .cold,
    .group = .files,
    .description = "Overwrites each block of a file once, with many writes in flight.",
    .why = "Shows the same as file-read, for writes. In the published experiment, writes lost the most against fio.",
    .operation = "block",
    .headline = .bytes_per_s,
    .fio = true,
    .params = parameters.params,
    .sweeps = .{
        .quick = &.{"size=128M"},
        .standard = &.{ "size=256M", "size=16M block=4K pattern=random" },
        .full = &.{
            "size=16G",
            "size=1G block=16K,64K,512K,2M",
            "size=64M block=4K pattern=random depth=1,4,16,64,256",
            "size=64M block=4K pattern=random iopoll=off",
            "size=64M block=4K pattern=random sqpoll=off",
            "size=64M block=4K pattern=random fixedbufs=off",
        },
    },
    .shown = parameters.shown,
    .gate = .{ .sweep = "size=8M" },
};

pub const Params = parameters.Params;

pub fn needs(params: Params) iobench.Scenario.Needs {
    return parameters.needs(params, .write);
}

pub fn run(trial: *Trial, params: Params) !u64 {
    return tasks.run(trial, params, .write, writeBlock);
}

fn writeBlock(pass: *Pass, buffer: []u8, offset: u64) !void {
    contents.stamp(buffer, offset, pass.salt);
    try pass.trial.file.?.writePositionalAll(pass.trial.io, buffer, offset);
}

/// The same on the direct-I/O engine.
pub fn OnEngine(comptime direct: type) type {
    return struct {
        const Queue = @import("file/queue.zig").Queue(direct);

        pub fn run(trial: *Trial, params: Params) !u64 {
            return Queue.run(trial, params, .write, submit, complete);
        }

        fn submit(queue: *Queue, offset: u64, tag: u64) !void {
            const buffer = try queue.engine.acquire();
            contents.stamp(buffer.bytes, offset, queue.pass.salt);
            try queue.engine.submitWrite(queue.file, offset, buffer, tag);
        }

        fn complete(_: *Queue, _: u64, result: direct.Engine.Result) !void {
            return result.write;
        }
    };
}
