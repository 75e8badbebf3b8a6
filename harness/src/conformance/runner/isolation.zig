//! How a keeper starts, watches and ends the process of a case. Each system has a file in isolation/.

const os = @import("iobench").conformance.os;

const posix = @import("isolation/posix.zig");
const windows = @import("isolation/windows.zig");
const this = if (os.is_windows) windows else posix;

pub const Ending = union(enum) {
    exited: u32,
    /// By this signal or exception.
    killed: []const u8,
};

pub const Pid = this.Pid;
pub const becomeKeeper = this.becomeKeeper;
pub const readerHasGone = this.readerHasGone;
pub const share = this.share;
pub const unshare = this.unshare;
pub const wait = this.wait;
pub const killDescendants = this.killDescendants;

pub const fork = posix.fork;
pub const forkKeeper = posix.forkKeeper;
pub const setHandler = posix.setHandler;

// Windows cannot fork, so there the executable is started again.
pub const spawn = windows.spawn;
pub const inheritShared = windows.inheritShared;
