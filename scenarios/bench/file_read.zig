//! Reads a file once through, with many reads in flight.

const iobench = @import("iobench");
const contents = @import("file/contents.zig");
const tasks = @import("file/tasks.zig");
const parameters = @import("file/parameters.zig");
const Pass = @import("file/Pass.zig");
const Trial = iobench.Trial;

pub const about: iobench.Scenario = .{
    .name = "file-read",
    .version = 3,
    .kind = .cold,
    .group = .files,
    .description = "Reads each block of a file once, with many reads in flight.",
    .why = "Shows how much of the disk's speed a program gets through std.Io and through a direct-I/O engine, beside fio.",
    .operation = "block",
    .headline = .bytes_per_s,
    .fio = true,
    .params = parameters.params,
    .sweeps = .{
        .quick = &.{"size=256M"},
        .standard = &.{
            "size=512M",
            "size=512M cache=warm",
            "size=16M block=4K pattern=random depth=4,16,64",
            "size=256M block=4K cache=warm",
            "size=256M block=4K cache=warm sqpoll=off",
            "size=256M block=4K cache=warm fixedbufs=off",
        },
        .full = &.{
            "size=16G",
            "size=1G block=16K,64K,512K,2M",
            "size=1G iopoll=off",
            "size=1G sqpoll=off",
            "size=1G fixedbufs=off",
            "size=64M block=4K pattern=random depth=1,4,16,64,256",
            "size=64M block=4K pattern=random iopoll=off",
            // fio can go without a registered file only where it has no sqpoll.
            "size=64M block=4K pattern=random sqpoll=off fixedfiles=auto,off",
            "size=64M block=4K pattern=random fixedbufs=off",
            "size=1G block=4K,512K cache=warm",
            "size=1G block=4K cache=warm sqpoll=off fixedfiles=auto,off",
            "size=1G block=4K cache=warm fixedbufs=off",
        },
    },
    .shown = parameters.shown,
    .gate = .{ .sweep = "size=8M" },
    .published = true,
};

pub const Params = parameters.Params;

pub fn needs(params: Params) iobench.Scenario.Needs {
    return parameters.needs(params, .read);
}

pub fn run(trial: *Trial, params: Params) !u64 {
    return tasks.run(trial, params, .read, readBlock);
}

fn readBlock(pass: *Pass, buffer: []u8, offset: u64) !void {
    const len = try pass.trial.file.?.readPositionalAll(pass.trial.io, buffer, offset);
    try check(pass, buffer[0..len], offset);
}

fn check(pass: *Pass, bytes: []const u8, offset: u64) !void {
    if (bytes.len != pass.params.block) {
        return pass.trial.wrong("the read at {d} ended after {d} bytes", .{ offset, bytes.len });
    }
    if (!contents.matches(bytes, offset, if (pass.is_check) .all else .stamp)) {
        return pass.trial.wrong("the read at {d} gave other data than the file holds", .{offset});
    }
}

/// The same on the direct-I/O engine.
pub fn OnEngine(comptime direct: type) type {
    return struct {
        const Queue = @import("file/queue.zig").Queue(direct);

        pub fn run(trial: *Trial, params: Params) !u64 {
            return Queue.run(trial, params, .read, submit, complete);
        }

        fn submit(queue: *Queue, offset: u64, tag: u64) !void {
            try queue.engine.submitRead(queue.file, offset, queue.pass.params.block, tag);
        }

        fn complete(queue: *Queue, offset: u64, result: direct.Engine.Result) !void {
            const buffer = try result.read;
            defer queue.engine.release(buffer);
            try check(queue.pass, buffer.bytes, offset);
        }
    };
}

test {
    _ = contents;
    _ = Pass;
}
