//! Small programs that must work on both runtimes: `situations RUNTIME FILE.FUNCTION`. Without
//! arguments it lists them. Each is a public function of one of `files`, and fails or hangs if
//! the runtime does it wrong.

const std = @import("std");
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
};

pub fn main(init: std.process.Init.Minimal) !void {
    const arguments = init.args.vector;
    inline for (comptime std.meta.fieldNames(@TypeOf(files))) |file| {
        inline for (comptime std.meta.declarations(@field(files, file))) |declaration| {
            const function = if (@typeInfo(@TypeOf(declaration)) == .pointer) declaration else declaration.name;
            const name = file ++ "." ++ function;
            if (arguments.len == 1) {
                std.debug.print("{s}\n", .{name});
            } else if (std.mem.eql(u8, name, std.mem.span(arguments[2]))) {
                return @field(@field(files, file), function)(std.meta.stringToEnum(Runtime.Kind, std.mem.span(arguments[1])).?);
            }
        }
    }
    if (arguments.len != 1) return error.UnknownSituation;
}
