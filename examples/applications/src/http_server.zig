//! An HTTP server on `evented`, with a task for each connection. It listens on a free loopback
//! port, prints its address, and shuts down on SIGTERM.

const std = @import("std");
const Io = std.Io;
const posix = std.posix;
const evented = @import("evented");

pub fn main(init: std.process.Init.Minimal) !void {
    std.process.raiseFileDescriptorLimit();
    const rt = try evented.Runtime.init(std.heap.smp_allocator, .{ .environ = init.environ });
    defer rt.deinit();
    const io = rt.io();

    const address: Io.net.IpAddress = .{ .ip4 = .loopback(0) };
    var listener = try address.listen(io, .{ .kernel_backlog = 4096 });
    defer listener.deinit(io);

    var signals = posix.sigemptyset();
    posix.sigaddset(&signals, .TERM);
    posix.sigprocmask(posix.SIG.BLOCK, &signals, null);
    const arrivals: Io.File = .{
        .handle = try posix.signalfd(-1, &signals, std.os.linux.SFD.CLOEXEC),
        .flags = .{ .nonblocking = false },
    };
    defer arrivals.close(io);

    var accepting = try io.concurrent(acceptAll, .{ io, &listener });
    defer accepting.cancel(io) catch {};
    std.debug.print("http://{f}/\n", .{listener.socket.address});
    var arrival: [@sizeOf(std.os.linux.signalfd_siginfo)]u8 = undefined;
    _ = try arrivals.readStreaming(io, &.{&arrival});
}

fn acceptAll(io: Io, listener: *Io.net.Server) Io.Cancelable!void {
    var connections: Io.Group = .init;
    defer connections.cancel(io);
    while (true) {
        const stream = listener.accept(io) catch |err| {
            if (err == error.Canceled) return error.Canceled;
            std.log.warn("accept: {t}", .{err});
            try io.sleep(.fromMilliseconds(10), .awake);
            continue;
        };
        connections.concurrent(io, serve, .{ io, stream }) catch stream.close(io);
    }
}

fn serve(io: Io, stream: Io.net.Stream) void {
    defer stream.close(io);
    var read_buffer: [2048]u8 = undefined;
    var write_buffer: [512]u8 = undefined;
    var reader = stream.reader(io, &read_buffer);
    var writer = stream.writer(io, &write_buffer);
    var server: std.http.Server = .init(&reader.interface, &writer.interface);
    while (server.reader.state == .ready) {
        var request = server.receiveHead() catch return;
        request.respond("Hello from evented\n", .{}) catch return;
    }
}
