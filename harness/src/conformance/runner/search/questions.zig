//! What a keeper that searches may ask of the runner. A question is a line on the keeper's stdout, before
//! the `Attempt`, and its answer is a byte on the keeper's stdin.

const std = @import("std");
const Io = std.Io;

pub const Question = enum {
    /// Have the test's files restored.
    restore,
    /// How many runs may go on at once, now.
    lanes,
};

/// A test must not read the answers, so they have a descriptor of their own.
var answers: Io.File = undefined;

pub fn takeStdin(io: Io) !void {
    const system = std.posix.system;
    answers = .stdin();
    answers.handle = @intCast(system.dup(0));
    const nothing = try Io.Dir.cwd().openFile(io, "/dev/null", .{});
    defer nothing.close(io);
    _ = system.dup2(nothing.handle, 0);
}

pub fn ask(io: Io, comptime question: Question) !u8 {
    try Io.File.stdout().writeStreamingAll(io, @tagName(question) ++ "\n");
    var reader = answers.readerStreaming(io, &.{});
    var answer: [1]u8 = undefined;
    reader.interface.readSliceAll(&answer) catch return error.RunnerGone;
    return answer[0];
}

/// The runner's side.
pub const Answerer = struct {
    context: *anyopaque,
    answer: *const fn (context: *anyopaque, Question) anyerror!u8,
};

/// `std.process.run`, for a keeper that may ask.
pub fn converse(
    arena: std.mem.Allocator,
    io: Io,
    options: std.process.RunOptions,
    answerer: Answerer,
) !std.process.RunResult {
    var child = try std.process.spawn(io, .{
        .argv = options.argv,
        .environ_map = options.environ_map,
        .stdin = .pipe,
        .stdout = .pipe,
        .stderr = .pipe,
    });
    defer child.kill(io);
    var buffer: [256]u8 = undefined;
    var out = child.stdout.?.readerStreaming(io, &buffer);
    while (out.interface.peekByte() catch '{' != '{') {
        const question = std.meta.stringToEnum(Question, (try out.interface.takeDelimiter('\n')).?) orelse break;
        try child.stdin.?.writeStreamingAll(io, &.{try answerer.answer(answerer.context, question)});
    }
    const stdout = try out.interface.allocRemaining(arena, .unlimited);
    // The keeper writes only a line there, so it has not been waiting for room.
    var err = child.stderr.?.readerStreaming(io, &buffer);
    const stderr = try err.interface.allocRemaining(arena, .unlimited);
    return .{ .term = try child.wait(io), .stdout = stdout, .stderr = stderr };
}
