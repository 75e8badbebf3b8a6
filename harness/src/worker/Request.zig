//! The worker's command line.

const std = @import("std");
const Io = std.Io;
const Trial = @import("iobench").Trial;
const Request = @This();

pub const usage = "Usage: worker list | probe | needs SCENARIO [KEY=VALUE]... | " ++
    "run SCENARIO [KEY=VALUE]... [--threads=N]";

const Verb = enum { list, probe, needs, run };

verb: ?Verb = null,
scenario: []const u8 = "",
/// Standard input and output unless the harness says otherwise, for a run by hand.
commands: Io.File.Handle = 0,
replies: Io.File.Handle = 1,
threads: u16 = 1,
real_user: ?u32 = null,
file: ?Io.File = null,
folder: ?Io.Dir = null,
thorough: bool = false,
address: ?Io.net.Ip4Address = null,
open_ports: std.ArrayList(u16) = .initBuffer(&open_port_storage),
/// The scenario's parameters, each `KEY=VALUE`.
assignments: std.ArrayList([]const u8) = .initBuffer(&assignment_storage),
/// The argument read last, to blame when `parse` fails.
last: []const u8 = "",

// A process has one command line.
var open_port_storage: [8]u16 = undefined;
var assignment_storage: [32][]const u8 = undefined;

pub fn parse(request: *Request, args: std.process.Args) !void {
    var words = args.iterate();
    _ = words.skip();
    while (words.next()) |word| {
        request.last = word;
        if (std.mem.cutPrefix(u8, word, "--")) |option| {
            const name, const value = std.mem.cutScalar(u8, option, '=') orelse
                return error.Missing;
            try request.setOption(name, value);
        } else if (request.verb == null) {
            request.verb = std.meta.stringToEnum(Verb, word) orelse return error.Unknown;
        } else if (request.scenario.len == 0) {
            request.scenario = word;
        } else {
            try request.assignments.appendBounded(word);
        }
    }
    if (request.verb == null) return error.Missing;
}

fn setOption(request: *Request, name: []const u8, value: []const u8) !void {
    const Option = enum { commands, replies, threads, file, folder, thorough, host, open, @"real-user" };
    switch (std.meta.stringToEnum(Option, name) orelse return error.Unknown) {
        .commands => request.commands = try std.fmt.parseInt(u31, value, 10),
        .replies => request.replies = try std.fmt.parseInt(u31, value, 10),
        .threads => request.threads = @max(1, try std.fmt.parseInt(u16, value, 10)),
        .@"real-user" => request.real_user = try std.fmt.parseInt(u32, value, 10),
        .file => request.file = .{
            .handle = try std.fmt.parseInt(u31, value, 10),
            .flags = .{ .nonblocking = false },
        },
        .folder => request.folder = .{ .handle = try std.fmt.parseInt(u31, value, 10) },
        .thorough => request.thorough = try std.fmt.parseInt(u1, value, 10) == 1,
        .host => {
            const address, const port = std.mem.cutScalar(u8, value, ':') orelse
                return error.Missing;
            request.address = try .parse(address, try std.fmt.parseInt(u16, port, 10));
        },
        .open => try request.open_ports.appendBounded(try std.fmt.parseInt(u16, value, 10)),
    }
}

pub fn host(request: *const Request) ?Trial.Host {
    return .{
        .address = request.address orelse return null,
        .open_ports = request.open_ports.items,
    };
}
