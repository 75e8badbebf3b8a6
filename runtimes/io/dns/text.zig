//! Names and addresses as people write them.

const std = @import("std");
const Io = std.Io;
const IpAddress = Io.net.IpAddress;

/// What separates the words of a line in the hosts file and in resolv.conf.
pub const blanks = " \t\r";

/// Holds any IPv6 address with its interface. std's parser panics on some texts of over 255 bytes.
const address_len_max = 64;

/// Null if `word` is no address, or if its scope, as in `fe80::1%eth0`, is no interface.
pub fn address(io: Io, word: []const u8) Io.Cancelable!?IpAddress {
    if (word.len > address_len_max) return null;
    return IpAddress.resolve(io, word, 0) catch |err| if (err == error.Canceled) error.Canceled else null;
}

pub fn withoutRoot(name: []const u8) []const u8 {
    return if (std.mem.endsWith(u8, name, ".")) name[0 .. name.len - 1] else name;
}

pub fn isHostName(name: []const u8) bool {
    Io.net.HostName.validate(name) catch return false;
    return true;
}
