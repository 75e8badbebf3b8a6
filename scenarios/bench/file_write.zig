//! Overwrites a file once through, with many writes in flight. The harness reads it back.

const iobench = @import("iobench");
const contents = @import("file/contents.zig");
const tasks = @import("file/tasks.zig");
const workload = @import("file/workload.zig");
const Pass = @import("file/Pass.zig");
const Trial = iobench.Trial;

pub const about: iobench.Scenario = .{
    .name = "file-write",
    .version = 2,
    .kind = .cold,
    .group = .files,
    .description = "Overwrites each block of a file once, with many writes in flight.",
    .why = "Shows the same as file-read in the other direction, where the published engine lost most.",
    .operation = "block",
    .headline = .bytes_per_s,
    .fio = true,
    .params = workload.params,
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
    .shown = workload.shown,
    .gate = .{ .sweep = "size=8M" },
};

pub const Params = workload.Params;

pub fn needs(params: Params) iobench.Scenario.Needs {
    return workload.needs(params, .write);
}

pub fn run(trial: *Trial, params: Params) !u64 {
    var pass: Pass = try .init(trial, params);
    defer pass.deinit();
    const buffers = try tasks.allocateBuffers(&pass);
    defer trial.gpa.free(buffers);
    for (0..params.depth) |i| contents.fill(buffers[i * params.block ..][0..params.block]);

    trial.start();
    try tasks.run(&pass, buffers, writeBlock);
    try pass.finish();
    return pass.blocks();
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
            var pass: Pass = try .init(trial, params);
            defer pass.deinit();
            var queue: Queue = undefined;
            try queue.init(&pass);
            defer queue.deinit();
            try fillPool(&queue);

            trial.start();
            try queue.run(submit, complete);
            try pass.finish();
            return pass.blocks();
        }

        fn fillPool(queue: *Queue) !void {
            const gpa = queue.pass.trial.gpa;
            const buffers = try gpa.alloc(direct.Buffer, queue.pass.params.depth);
            defer gpa.free(buffers);
            for (buffers) |*buffer| buffer.* = try queue.engine.acquire();
            for (buffers) |buffer| {
                contents.fill(buffer.bytes);
                queue.engine.release(buffer);
            }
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
