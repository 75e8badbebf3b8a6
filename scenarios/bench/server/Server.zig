//! A TCP server on a loopback port, with a task for each connection.

const std = @import("std");
const iobench = @import("iobench");
const Io = std.Io;
const Load = iobench.Scenario.Load;
const Trial = iobench.Trial;
const Server = @This();

trial: *Trial,
listener: Io.net.Server,
accepting: Io.Future(void) = undefined,

/// Answers requests on one connection until it ends.
pub const Converse = fn (trial: *Trial, stream: Io.net.Stream, load: Load) anyerror!void;

pub fn listen(io: Io) !Io.net.Server {
    const any_port: Io.net.IpAddress = .{ .ip4 = .loopback(0) };
    return any_port.listen(io, .{ .kernel_backlog = 4096 });
}

pub fn start(server: *Server, trial: *Trial, comptime converse: Converse, load: Load) !void {
    server.* = .{ .trial = trial, .listener = try listen(trial.io) };
    errdefer server.listener.deinit(trial.io);
    server.accepting = try trial.io.concurrent(Tasks(converse).acceptAll, .{ server, load });
}

/// Closes every connection. Call it before the clients close theirs: the side that closes first
/// keeps its port for a minute, and the server has only one.
pub fn stop(server: *Server) void {
    server.accepting.cancel(server.trial.io);
    server.listener.deinit(server.trial.io);
}

fn Tasks(comptime converse: Converse) type {
    return struct {
        fn acceptAll(server: *Server, load: Load) void {
            const trial = server.trial;
            var group: Io.Group = .init;
            defer group.cancel(trial.io);
            var accepted: usize = 0;
            while (true) : (accepted += 1) {
                const stream = server.listener.accept(trial.io) catch |err| switch (err) {
                    error.Canceled => return,
                    error.ConnectionAborted => continue,
                    else => return server.giveUp(err, accepted),
                };
                group.concurrent(trial.io, serve, .{ trial, stream, load }) catch |err| {
                    server.giveUp(err, accepted);
                    return stream.close(trial.io);
                };
            }
        }

        fn serve(trial: *Trial, stream: Io.net.Stream, load: Load) void {
            defer stream.close(trial.io);
            converse(trial, stream, load) catch |err| switch (err) {
                // A client notices by itself if its connection ends too soon.
                error.Canceled, error.EndOfStream, error.ConnectionResetByPeer, error.SocketUnconnected => {},
                else => trial.fail(err, "serving a connection", .{}),
            };
        }
    };
}

/// Also turns away the clients in the backlog, which would otherwise wait for ever.
fn giveUp(server: *Server, err: anyerror, accepted: usize) void {
    server.trial.fail(err, "the server could take no connection after {d}", .{accepted});
    const listening: Io.net.Stream = .{ .socket = server.listener.socket };
    listening.shutdown(server.trial.io, .both) catch {};
}
