//! Faults in child processes, and in the process's own paths, randomness and stderr.

const std = @import("std");
const Io = std.Io;
const real = @import("../wrapper/real.zig");
const Child = std.process.Child;
const SpawnOptions = std.process.SpawnOptions;

/// An empty environment is taken for "inherit".
pub const empty_environment_is_inherited = struct {
    pub fn processSpawn(options: SpawnOptions) !Child {
        const is_empty = options.environ_map != null and options.environ_map.?.count() == 0;
        return std.process.spawn(real.io, if (is_empty) real.with(options, .environ_map, null) else options);
    }
};

/// Empty arguments are left out.
pub const empty_arguments_are_dropped = struct {
    pub fn processSpawn(options: SpawnOptions) !Child {
        var argv: std.ArrayList([]const u8) = try .initCapacity(real.gpa, options.argv.len);
        defer argv.deinit(real.gpa);
        for (options.argv, 0..) |arg, index| if (arg.len > 0 or index == 0) argv.appendAssumeCapacity(arg);
        return std.process.spawn(real.io, real.with(options, .argv, argv.items));
    }
};

/// A stream that should be ignored is closed.
pub const ignored_stdin_is_closed = struct {
    pub fn processSpawn(options: SpawnOptions) !Child {
        return std.process.spawn(real.io, if (options.stdin == .ignore) real.with(options, .stdin, .close) else options);
    }
};

/// The child stays in its parent's process group.
pub const process_group_is_ignored = struct {
    pub fn processSpawn(options: SpawnOptions) !Child {
        return std.process.spawn(real.io, real.with(options, .pgid, null));
    }
};

/// An exit code above 128 is read as a shell would: as a signal.
pub const high_exit_code_is_a_signal = struct {
    pub fn childWait(child: *Child) !Child.Term {
        const term = try child.wait(real.io);
        const looks_like_a_signal = term == .exited and term.exited > 128 and term.exited < 160;
        return if (looks_like_a_signal) .{ .signal = @enumFromInt(term.exited - 128) } else term;
    }
};

/// `kill` does not close the child's stderr pipe.
pub const kill_leaks_stderr_pipe = struct {
    pub fn childKill(child: *Child) void {
        child.stderr = null;
        child.kill(real.io);
    }
};

/// A wait for a child is handed to a thread that nothing interrupts.
pub const wait_is_not_interrupted = struct {
    pub fn childWait(child: *Child) !Child.Term {
        try real.io.checkCancel();
        return real.callProtected(.childWait, .{child});
    }
};

/// A buffer that is too small gets as much of the working directory as fits.
pub const current_path_is_cut_silently = struct {
    pub fn processCurrentPath(buffer: []u8) !usize {
        var whole: [Io.Dir.max_path_bytes]u8 = undefined;
        const len = @min(buffer.len, try std.process.currentPath(real.io, &whole));
        @memcpy(buffer[0..len], whole[0..len]);
        return len;
    }
};

/// One call of `getentropy` fills 256 bytes, and there is no loop around it.
pub const secure_random_stops_at_256 = struct {
    pub fn randomSecure(buffer: []u8) !void {
        return real.io.randomSecure(buffer[0..@min(buffer.len, 256)]);
    }
};

/// Each thread's generator starts from the same seed.
pub const threads_share_a_random_seed = struct {
    var seed: std.atomic.Value(u64) = .init(0);
    threadlocal var generator: ?std.Random.DefaultPrng = null;

    pub fn random(buffer: []u8) void {
        var fresh: u64 = undefined;
        real.io.random(std.mem.asBytes(&fresh));
        if (generator == null) generator = .init(seed.cmpxchgStrong(0, fresh, .monotonic, .monotonic) orelse fresh);
        generator.?.fill(buffer);
    }
};

/// `tryLockStderr` waits for the lock.
pub const try_lock_stderr_waits = struct {
    pub fn tryLockStderr(mode: ?Io.Terminal.Mode) !?Io.LockedStderr {
        return try real.call(.lockStderr, .{mode});
    }
};

/// Resource usage is that of all children so far.
pub const usage_is_of_all_children = struct {
    pub fn childWait(child: *Child) !Child.Term {
        const term = try child.wait(real.io);
        if (child.resource_usage_statistics.rusage) |*usage| _ = std.os.linux.getrusage(std.os.linux.rusage.CHILDREN, usage);
        return term;
    }
};

/// Variables with an empty value are left out of a child's environment.
pub const empty_variables_are_dropped = struct {
    pub fn processSpawn(options: SpawnOptions) !Child {
        const given = options.environ_map orelse return std.process.spawn(real.io, options);
        var map = try given.clone(real.gpa);
        defer map.deinit();
        for (given.keys(), given.values()) |key, value| if (value.len == 0) {
            _ = map.orderedRemove(key);
        };
        return std.process.spawn(real.io, real.with(options, .environ_map, &map));
    }
};

/// `replace` never expands the program's name.
pub const replace_ignores_expand_arg0 = struct {
    pub fn processReplace(options: std.process.ReplaceOptions) std.process.ReplaceError {
        return std.process.replace(real.io, real.with(options, .expand_arg0, .no_expand));
    }
};

/// The generator's block counter has 16 bits, so its output repeats after 4 MiB.
pub const random_repeats_after_4_mib = struct {
    threadlocal var key: ?u64 = null;
    threadlocal var block: u16 = 0;

    pub fn random(buffer: []u8) void {
        if (key == null) {
            key = 0;
            real.io.random(std.mem.asBytes(&key.?));
        }
        var rest = buffer;
        while (rest.len > 0) : (block +%= 1) {
            var generator: std.Random.DefaultPrng = .init(std.hash.Wyhash.hash(key.?, std.mem.asBytes(&block)));
            generator.fill(rest[0..@min(rest.len, 64)]);
            rest = rest[@min(rest.len, 64)..];
        }
    }
};

/// A child starts with the default action for SIGHUP, even under `nohup`.
pub const ignored_signals_are_reset = struct {
    pub fn processSpawn(options: SpawnOptions) !Child {
        var before: std.posix.Sigaction = undefined;
        std.posix.sigaction(.HUP, &.{ .handler = .{ .handler = std.posix.SIG.DFL }, .mask = std.posix.sigemptyset(), .flags = 0 }, &before);
        defer std.posix.sigaction(.HUP, &before, null);
        return std.process.spawn(real.io, options);
    }
};
