//! Faults in looking up hosts and interfaces.

const std = @import("std");
const Io = std.Io;
const real = @import("../wrapper/real.zig");
const net = Io.net;
const HostName = net.HostName;
const Results = Io.Queue(HostName.LookupResult);

/// A lookup that fails leaves its queue open.
pub const failure_leaves_queue_open = struct {
    pub fn netLookup(name: HostName, results: *Results, options: HostName.LookupOptions) !void {
        var buffer: [64]HostName.LookupResult = undefined;
        var found: Results = .init(&buffer);
        try name.lookup(real.io, &found, options);
        defer results.close(real.io);
        while (found.getOneUncancelable(real.io)) |result|
            results.putOneUncancelable(real.io, result) catch {}
        else |_| {}
    }
};

/// Addresses of both families are returned, whichever was asked for.
pub const family_is_ignored = struct {
    pub fn netLookup(name: HostName, results: *Results, options: HostName.LookupOptions) !void {
        return name.lookup(real.io, results, real.with(options, .family, null));
    }
};

/// An unknown interface has index 0, as `if_nametoindex` says, and no error.
pub const unknown_interface_is_none = struct {
    pub fn netInterfaceNameResolve(name: *const net.Interface.Name) !net.Interface {
        return name.resolve(real.io) catch |err| if (err == error.InterfaceNotFound) .none else err;
    }
};

/// Names are copied into a buffer that holds one label.
pub const long_names_are_unknown = struct {
    pub fn netLookup(name: HostName, results: *Results, options: HostName.LookupOptions) !void {
        if (name.bytes.len <= 64) return name.lookup(real.io, results, options);
        results.close(real.io);
        return error.UnknownHostName;
    }
};

/// A name server's failure is reported as a name that does not exist.
pub const server_failure_is_unknown_name = struct {
    pub fn netLookup(name: HostName, results: *Results, options: HostName.LookupOptions) !void {
        return name.lookup(real.io, results, options) catch |err|
            if (err == error.NameServerFailure) error.UnknownHostName else err;
    }
};

/// A name under .localhost is taken for localhost before the hosts file is read.
pub const localhost_hides_hosts_file = struct {
    pub fn netLookup(name: HostName, results: *Results, options: HostName.LookupOptions) !void {
        const asked: HostName = if (std.mem.endsWith(u8, name.bytes, ".localhost")) .{ .bytes = "localhost" } else name;
        return asked.lookup(real.io, results, options);
    }
};
