//! Right result: a request whose caller has timed out stays alive until the worker is done with it.
//! On a timeout the caller destroys the request outright, and the worker later writes its answer into freed memory.
const std = @import("std");
const Io = std.Io;

const fixed = false;

const Allocator = std.mem.Allocator;

/// Looks up file sizes on a worker, so that a slow file system cannot hold the caller past its timeout.
pub const Prober = struct {
    gpa: Allocator,
    dir: Io.Dir,
    slots: [4]*Request,
    queue: Io.Queue(*Request),
    worker: Io.Future(Io.Cancelable!void),

    /// Shared by the caller and the worker.
    const Request = struct {
        owners: std.atomic.Value(u32) = .init(2),
        name: []const u8,
        answer: (Io.Dir.StatFileError || error{Stopped})!u64 = error.Stopped,
        done: Io.Event = .unset,
    };

    pub fn start(self: *Prober, gpa: Allocator, io: Io, dir: Io.Dir) !void {
        self.gpa = gpa;
        self.dir = dir;
        self.queue = .init(&self.slots);
        self.worker = try io.concurrent(work, .{ self, io });
    }

    pub fn stop(self: *Prober, io: Io) void {
        self.queue.close(io);
        self.worker.cancel(io) catch {};
    }

    pub fn size(self: *Prober, io: Io, name: []const u8, timeout: Io.Timeout) !u64 {
        const request = try self.submit(io, name);
        request.done.waitTimeout(io, timeout) catch |err| {
            if (!fixed and err == error.Timeout) self.destroy(request) else self.release(request);
            return err;
        };
        defer self.release(request);
        return request.answer;
    }

    fn submit(self: *Prober, io: Io, name: []const u8) !*Request {
        const copy = try self.gpa.dupe(u8, name);
        errdefer self.gpa.free(copy);
        const request = try self.gpa.create(Request);
        errdefer self.gpa.destroy(request);
        request.* = .{ .name = copy };
        try self.queue.putOne(io, request);
        return request;
    }

    fn work(self: *Prober, io: Io) Io.Cancelable!void {
        defer {
            self.queue.close(io);
            while (self.queue.getOneUncancelable(io)) |request| self.finish(io, request) else |_| {}
        }
        while (self.queue.getOne(io)) |request| {
            defer self.finish(io, request);
            if (self.dir.statFile(io, request.name, .{})) |stat| {
                request.answer = stat.size;
            } else |err| {
                if (err == error.Canceled) return error.Canceled;
                request.answer = err;
            }
        } else |err| if (err == error.Canceled) return error.Canceled;
    }

    fn finish(self: *Prober, io: Io, request: *Request) void {
        request.done.set(io);
        self.release(request);
    }

    fn release(self: *Prober, request: *Request) void {
        if (request.owners.fetchSub(1, .acq_rel) == 1) self.destroy(request);
    }

    fn destroy(self: *Prober, request: *Request) void {
        self.gpa.free(request.name);
        self.gpa.destroy(request);
    }
};

test "sizes come back from the worker" {
    const io = std.testing.io;
    var tmp = std.testing.tmpDir(.{});
    defer tmp.cleanup();
    const names: []const []const u8 = &.{ "a", "bb", "ccc" };
    for (names) |name| try tmp.dir.writeFile(io, .{ .sub_path = name, .data = name });
    var prober: Prober = undefined;
    try prober.start(std.testing.allocator, io, tmp.dir);
    defer prober.stop(io);
    const timeout: Io.Timeout = .{ .duration = .{ .raw = .fromSeconds(2), .clock = .awake } };
    for (names) |name| try std.testing.expectEqual(name.len, try prober.size(io, name, timeout));
}
