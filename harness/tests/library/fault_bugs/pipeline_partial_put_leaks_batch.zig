//! Right result: a canceled pipeline frees every word, whether or not it reached the queue.
//! A put that is canceled half way returns a short count, which is ignored, so the rest of the batch leaks.
const std = @import("std");
const Io = std.Io;

const fixed = false;

const Allocator = std.mem.Allocator;
const batch_size = 4;

/// Writes the words of `text` in upper case, one to a line. Converting and writing run side by side.
pub fn shout(gpa: Allocator, io: Io, text: []const u8, out: *Io.Writer) !void {
    var slots: [2][]u8 = undefined;
    var queue: Io.Queue([]u8) = .init(&slots);
    var producer = try io.concurrent(convert, .{ gpa, io, text, &queue });
    defer {
        queue.close(io);
        producer.cancel(io) catch {};
        while (queue.getOneUncancelable(io)) |word| gpa.free(word) else |_| {}
    }
    while (queue.getOne(io)) |word| {
        defer gpa.free(word);
        try out.print("{s}\n", .{word});
    } else |err| switch (err) {
        error.Closed => try producer.await(io),
        error.Canceled => return error.Canceled,
    }
}

fn convert(gpa: Allocator, io: Io, text: []const u8, queue: *Io.Queue([]u8)) !void {
    defer queue.close(io);
    var words = std.mem.tokenizeScalar(u8, text, ' ');
    while (words.peek() != null) {
        var batch: [batch_size][]u8 = undefined;
        var count: usize = 0;
        var sent: usize = 0;
        // Words in the queue belong to the consumer; the others are still ours.
        errdefer for (batch[sent..count]) |word| gpa.free(word);
        while (count < batch.len) : (count += 1) {
            batch[count] = try std.ascii.allocUpperString(gpa, words.next() orelse break);
        }
        if (fixed) {
            while (sent < count) sent += try queue.put(io, batch[sent..count], count - sent);
        } else {
            _ = try queue.put(io, batch[0..count], count);
        }
    }
}

test "all words come out in order" {
    var buffer: [128]u8 = undefined;
    var out: Io.Writer = .fixed(&buffer);
    const text = "one two three four five six seven eight nine ten eleven twelve";
    try shout(std.testing.allocator, std.testing.io, text, &out);
    const expected = "ONE\nTWO\nTHREE\nFOUR\nFIVE\nSIX\nSEVEN\nEIGHT\nNINE\nTEN\nELEVEN\nTWELVE\n";
    try std.testing.expectEqualStrings(expected, out.buffered());
}
