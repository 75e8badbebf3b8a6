//! Counts words. It is an ordinary library, and knows nothing of iobench.

const std = @import("std");
const Io = std.Io;

pub fn count(reader: *Io.Reader) error{ReadFailed}!u64 {
    var words: u64 = 0;
    var is_in_word = false;
    while (reader.peekGreedy(1)) |bytes| {
        for (bytes) |byte| {
            const is_letter = !std.ascii.isWhitespace(byte);
            words += @intFromBool(is_letter and !is_in_word);
            is_in_word = is_letter;
        }
        reader.toss(bytes.len);
    } else |err| return if (err == error.EndOfStream) words else error.ReadFailed;
}

pub fn countFile(io: Io, folder: Io.Dir, path: []const u8) !u64 {
    const file = try folder.openFile(io, path, .{});
    defer file.close(io);
    var buffer: [@import("options").buffer_bytes]u8 = undefined;
    var reader = file.reader(io, &buffer);
    return count(&reader.interface);
}
