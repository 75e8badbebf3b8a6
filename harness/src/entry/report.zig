//! The page through which a user's program reports to the harness, which reads it during a server's load and after
//! a program's end. harness/iobench/fixtures/program/report.py has the same fields.

const std = @import("std");
const linux = std.os.linux;
const Reading = @import("iobench").Trial.Reading;

pub const Report = extern struct {
    /// These three run from just before the runtime starts until the process ends.
    wall_ns: u64 = 0,
    /// With that of the children that the program has waited for.
    user_cpu_ns: u64 = 0,
    system_cpu_ns: u64 = 0,
    /// Only a build for profiling counts them.
    allocations: u64 = 0,
    page_faults: u64 = 0,
    context_switches: u64 = 0,
    peak_rss_bytes: u64 = 0,
    page_table_bytes: u64 = 0,
    peak_threads: u64 = 0,
    /// What the adapter has said of its runtime. Zero threads are no fixed number.
    threads: u64 = 0,
    backend: Text = @splat(0),
    /// What the adapter has returned.
    runtime_error: Text = @splat(0),
    stage: enum(u8) { unknown, starting, running, returned } = .unknown,
    has_failed: bool = false,
    used_io: bool = false,
    replaced_threaded: bool = false,
    used_single_threaded: bool = false,

    const Text = [64]u8;

    var began: Usage = undefined;
    /// A child shares the page between `fork` and `exec`, and may exit there.
    var process: linux.pid_t = 0;

    /// Closes the descriptor, so that the program has the same ones as ever.
    pub fn map(descriptor: linux.fd_t) *Report {
        defer _ = linux.close(descriptor);
        const address = linux.mmap(null, @sizeOf(Report), .{ .READ = true, .WRITE = true }, .{ .TYPE = .SHARED }, descriptor, 0);
        if (linux.errno(address) != .SUCCESS) @panic("iobench's report cannot be mapped");
        return @ptrFromInt(address);
    }

    pub fn begin(report: *volatile Report) void {
        report.stage = .starting;
        process = linux.getpid();
        began = .take();
    }

    pub fn end(report: *volatile Report) void {
        if (process != linux.getpid()) return;
        const now: Usage = .take();
        inline for (comptime std.meta.fieldNames(Usage)) |name| {
            @field(report, name) = @field(now, name) - @field(began, name);
        }
        report.weigh();
    }

    /// The harness looks only now and then, and a short program has ended before the first time.
    pub fn weigh(report: *volatile Report) void {
        const opened = linux.open("/proc/self/status", .{ .CLOEXEC = true }, 0);
        if (linux.errno(opened) != .SUCCESS) return;
        defer _ = linux.close(@intCast(opened));
        var buffer: [4096]u8 = undefined;
        const length = linux.read(@intCast(opened), &buffer, buffer.len);
        if (linux.errno(length) != .SUCCESS) return;
        const status = buffer[0..length];
        report.peak_rss_bytes = @max(report.peak_rss_bytes, 1024 * numberAfter(status, "\nVmHWM:"));
        report.page_table_bytes = @max(report.page_table_bytes, 1024 * numberAfter(status, "\nVmPTE:"));
        report.peak_threads = @max(report.peak_threads, numberAfter(status, "\nThreads:"));
    }

    /// A long text is cut short.
    pub fn setText(report: *volatile Report, comptime field: enum { backend, runtime_error }, text: []const u8) void {
        const length = @min(text.len, @sizeOf(Text));
        var padded: Text = @splat(0);
        @memcpy(padded[0..length], text[0..length]);
        @field(report, @tagName(field)) = padded;
    }
};

fn numberAfter(text: []const u8, label: []const u8) u64 {
    _, const rest = std.mem.cut(u8, text, label) orelse return 0;
    var words = std.mem.tokenizeAny(u8, rest, " \t\n");
    return std.fmt.parseInt(u64, words.next() orelse return 0, 10) catch 0;
}

const Usage = struct {
    wall_ns: u64,
    user_cpu_ns: u64 = 0,
    system_cpu_ns: u64 = 0,
    page_faults: u64 = 0,
    context_switches: u64 = 0,

    fn take() Usage {
        var usage: Usage = .{ .wall_ns = Reading.now() };
        for ([_]i32{ std.posix.rusage.SELF, std.posix.rusage.CHILDREN }) |whose| {
            const used = std.posix.getrusage(whose);
            usage.user_cpu_ns += Reading.nanoseconds(used.utime);
            usage.system_cpu_ns += Reading.nanoseconds(used.stime);
            usage.page_faults += @intCast(used.minflt + used.majflt);
            usage.context_switches += @intCast(used.nvcsw);
        }
        return usage;
    }
};
