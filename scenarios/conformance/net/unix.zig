//! Naming, listening on and connecting to Unix sockets. Their paths are relative to the working
//! directory, so these cases do not use the scene.

const std = @import("std");
const Io = std.Io;
const net = Io.net;
const conformance = @import("iobench").conformance;
const Case = conformance.Case;
const Context = conformance.Context;
const system = conformance.posix.system;
const linux = conformance.posix.linux;
const contract = conformance.contract;
const customary = conformance.customary;
const Channel = @import("../fixtures/Channel.zig");
const kernel = @import("../fixtures/kernel.zig");
const sandbox = @import("../fixtures/sandbox.zig");
const scene = @import("../fixtures/scene.zig");
const sockets = @import("../fixtures/sockets.zig");
const waiting = @import("../fixtures/waiting.zig");

const listen = "Io.net.UnixAddress.listen";
const connect = "Io.net.UnixAddress.connect";

pub const cases = [_]Case{
    customary("unix/listen-makes-a-socket-file", listen, makesSocketFile).onlyOnPosix(),
    contract("unix/longest-path", "Io.net.UnixAddress.max_len", longestPath).onlyOnPosix(),
    contract("unix/abstract-name-makes-no-file", "Io.net.UnixAddress.isAbstract", abstractName).prepared(sandbox.ownNetwork).onlyOnLinux(),
    customary("unix/abstract-name-is-bound-exactly", "Io.net.UnixAddress.isAbstract", abstractNameIsExact).prepared(sandbox.ownNetwork).onlyOnLinux(),
    contract("unix/listen-on-a-taken-path", "Io.net.UnixAddress.ListenError", takenPath).onlyOnPosix(),
    contract("unix/bad-paths-are-refused", "Io.net.UnixAddress.ConnectError", badPaths).onlyOnPosix(),
    contract("unix/permissions-are-heeded", "Io.net.UnixAddress.ConnectError", permissions).prepared(sandbox.unprivileged)
        .onlyOnPosix(),
    customary("unix/listen-on-a-read-only-volume", "Io.net.UnixAddress.ListenError", readOnlyVolume).prepared(sandbox.ownMounts).onlyOnLinux(),
    contract("unix/connect-to-a-stale-socket", "Io.net.UnixAddress.ConnectError", staleSocket).sinceZig(17).onlyOnLinux(),
    customary("unix/without-descriptors", "Io.net.UnixAddress.ConnectError", withoutDescriptors).onlyOnPosix(),
    contract("unix/backlog-reaches-the-kernel", "Io.net.UnixAddress.ListenOptions.kernel_backlog", backlog).onlyOnLinux(),
    contract("unix/listen-heeds-pending-cancel", listen, listenHeedsCancel),
    contract("unix/connect-heeds-pending-cancel", connect, connectHeedsCancel).onlyOnPosix(),
    customary("unix/sockets-are-close-on-exec", connect, closeOnExec),
    customary("unix/stale-socket-file-stays", "Io.net.UnixAddress.listen", staleSocketStays).onlyOnPosix(),
} ++ Case.allOnlyOnLinux(waiting.cases("unix/connect", connect, customary, Connect, .{})) ++
    waiting.cases("unix/accept", "Io.net.Server.accept", contract, UnixAccept, .{});

/// To a listener whose queue is full.
const Connect = struct {
    address: net.UnixAddress,
    server: net.Server,

    pub fn init(t: *Context) !Connect {
        const address = sockets.unixAddress(t);
        const server = try address.listen(t.plain, .{ .kernel_backlog = 0 });
        (try address.connect(t.plain)).close(t.plain);
        return .{ .address = address, .server = server };
    }

    pub fn call(wait: *Connect, t: *Context) !void {
        connectOnce(t, wait.address) catch |err| {
            // The connection may have been made and closed again, and would then fill the queue.
            if (err == error.Canceled) _ = system.listen(wait.server.socket.handle, 1);
            return err;
        };
    }

    pub fn release(wait: *Connect, t: *Context) !void {
        (try wait.server.accept(t.plain)).close(t.plain);
    }

    pub fn finish(wait: *Connect, t: *Context) !void {
        t.expect(kernel.isReadable(wait.server.socket.handle), "connect returned without a connection", .{});
        wait.server.deinit(t.plain);
    }
};

fn listenOnce(t: *Context, address: net.UnixAddress) anyerror!void {
    var server = try address.listen(t.io, .{});
    server.deinit(t.io);
}

fn connectOnce(t: *Context, address: net.UnixAddress) anyerror!void {
    (try address.connect(t.io)).close(t.io);
}

fn expectServes(t: *Context, address: net.UnixAddress) !void {
    var server = try address.listen(t.io, .{});
    defer server.deinit(t.io);
    try connectOnce(t, address);
    (try server.accept(t.io)).close(t.io);
}

fn makesSocketFile(t: *Context) !void {
    try expectServes(t, try .init("socket and no more"[0..6]));
    t.expectEqual("the kind of file", .unix_domain_socket, scene.stat(t, "socket").kind);
}

fn longestPath(t: *Context) !void {
    for ([_]usize{ 1, net.UnixAddress.max_len - 1, net.UnixAddress.max_len }) |len| {
        const path = scene.repeat(t, "s", len);
        try expectServes(t, try .init(path));
        t.expectEqual("the kind of file", .unix_domain_socket, scene.stat(t, path).kind);
    }
}

fn abstractName(t: *Context) !void {
    const before = try scene.listing(t, t.dir);
    var other = try net.UnixAddress.listen(&try .init("\x00name\x00other"), t.io, .{});
    defer other.deinit(t.io);
    for (0..2) |_| try expectServes(t, try .init("\x00name\x00one"));
    try scene.expectUnchanged(t, before);
}

/// Every byte of an abstract name counts, so with one more no other program finds the socket.
fn abstractNameIsExact(t: *Context) !void {
    var server = try net.UnixAddress.listen(&try .init("\x00name"), t.io, .{});
    defer server.deinit(t.io);
    var bound: linux.sockaddr.un = undefined;
    var len: std.posix.socklen_t = @sizeOf(linux.sockaddr.un);
    _ = kernel.witnessed(t, "the socket's name", linux.getsockname(server.socket.handle, @ptrCast(&bound), &len));
    t.expectBytes("the name in the kernel", "\x00name", bound.path[0 .. len - @offsetOf(linux.sockaddr.un, "path")]);
}

fn takenPath(t: *Context) !void {
    try scene.put(t, "file", "precious");
    t.expectError(error.AddressInUse, listenOnce(t, try .init("file")));
    scene.expectContents(t, "file", "precious");
    var server = try net.UnixAddress.listen(&try .init("socket"), t.io, .{});
    defer server.deinit(t.io);
    t.expectError(error.AddressInUse, listenOnce(t, try .init("socket")));
    try connectOnce(t, try .init("socket"));
}

fn badPaths(t: *Context) !void {
    try scene.furnish(t, t.dir);
    t.expectError(error.FileNotFound, connectOnce(t, try .init("missing")));
    inline for (.{ listenOnce, connectOnce }) |call| {
        t.expectError(error.FileNotFound, call(t, try .init("missing/socket")));
        t.expectError(error.NotDir, call(t, try .init("file/socket")));
        t.expectError(error.SymLinkLoop, call(t, try .init("loop/socket")));
    }
}

fn permissions(t: *Context) !void {
    try t.dir.createDir(t.plain, "closed", .fromMode(0o500));
    t.expectError(error.AccessDenied, listenOnce(t, try .init("closed/socket")));
    var server = try net.UnixAddress.listen(&try .init("socket"), t.io, .{});
    defer server.deinit(t.io);
    try scene.setMode(t, "socket", 0o400);
    t.expectError(error.AccessDenied, connectOnce(t, try .init("socket")));
}

fn readOnlyVolume(t: *Context) !void {
    (try sandbox.mountVolume(t, "")).close(t.plain);
    try sandbox.makeVolumeReadOnly(t);
    t.expectError(error.ReadOnlyFileSystem, listenOnce(t, try .init("volume/socket")));
}

fn staleSocket(t: *Context) !void {
    kernel.makeSocketFile(t, "stale");
    t.expectError(error.ConnectionRefused, connectOnce(t, try .init("stale")));
}

fn withoutDescriptors(t: *Context) !void {
    try kernel.expectDescriptorQuota(t, listenAnywhere, .{t});
    const address = sockets.unixAddress(t);
    var server = try address.listen(t.io, .{});
    defer server.deinit(t.io);
    try kernel.expectDescriptorQuota(t, connectOnce, .{ t, address });
}

fn listenAnywhere(t: *Context) !void {
    try listenOnce(t, sockets.unixAddress(t));
}

fn backlog(t: *Context) !void {
    var server = try net.UnixAddress.listen(&try .init("socket"), t.io, .{ .kernel_backlog = 3 });
    defer server.deinit(t.io);
    var address = std.mem.zeroInit(linux.sockaddr.un, .{});
    address.path[0..6].* = "socket".*;
    const queued = for (0..20) |count| {
        const client: std.posix.fd_t = @intCast(kernel.granted(t, "a socket", linux.socket(linux.AF.UNIX, linux.SOCK.STREAM | linux.SOCK.NONBLOCK, 0)));
        defer _ = linux.close(client);
        if (linux.errno(linux.connect(client, &address, @sizeOf(linux.sockaddr.un))) != .SUCCESS) break count;
    } else 20;
    t.expectEqual("connections queued, of which Linux allows one over the backlog", 4, queued);
}

fn listenHeedsCancel(t: *Context) !void {
    const address = sockets.unixAddress(t);
    try t.expectCanceledBefore(listenOnce, .{ t, address });
    scene.expectAbsent(t, address.path);
    try try t.whileProtected(listenOnce, .{ t, address });
}

fn connectHeedsCancel(t: *Context) !void {
    const address = sockets.unixAddress(t);
    var server = try address.listen(t.io, .{});
    defer server.deinit(t.io);
    try t.expectCanceledBefore(connectOnce, .{ t, address });
    t.expect(!kernel.isReadable(server.socket.handle), "a canceled connect reached the listener", .{});
    try try t.whileProtected(connectOnce, .{ t, address });
}

fn closeOnExec(t: *Context) !void {
    var server = try sockets.unixAddress(t).listen(t.io, .{});
    defer server.deinit(t.io);
    const channel: Channel = try .open(t, .unix);
    defer channel.close(t);
    kernel.expectCloseOnExec(t, "a listener", server.socket.handle);
    kernel.expectCloseOnExec(t, "a connected socket", channel.writer.handle());
    kernel.expectCloseOnExec(t, "an accepted socket", channel.reader.handle());
}

const UnixAccept = struct {
    address: net.UnixAddress,
    server: net.Server,
    client: net.Stream = undefined,

    pub fn init(t: *Context) !UnixAccept {
        const address = sockets.unixAddress(t);
        return .{ .address = address, .server = try address.listen(t.io, .{}) };
    }
    pub fn call(wait: *UnixAccept, t: *Context) !void {
        (try wait.server.accept(t.io)).close(t.io);
    }
    pub fn release(wait: *UnixAccept, t: *Context) !void {
        wait.client = try wait.address.connect(t.io);
    }
    pub fn finish(wait: *UnixAccept, t: *Context) !void {
        wait.client.close(t.io);
        wait.server.deinit(t.io);
    }
};

/// Whether to remove it is the program's decision: its owner may be about to listen.
fn staleSocketStays(t: *Context) !void {
    const address: Io.net.UnixAddress = try .init("socket");
    var server = try address.listen(t.io, .{});
    server.deinit(t.io);
    t.expectEqual("what a closed listener leaves", .unix_domain_socket, scene.stat(t, "socket").kind);
    t.expectError(error.AddressInUse, address.listen(t.io, .{}));
}
