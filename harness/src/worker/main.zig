//! The benchmark worker: one adapter and the scenarios in one program. One process runs one
//! scenario with one set of parameters. See docs/adding-a-scenario.md#the-worker-protocol.

const std = @import("std");
const iobench = @import("iobench");
const adapter = @import("adapter");
const built_in_scenarios = @import("scenarios").all;
const user_scenarios = @import("user_scenarios").all;
const build_options = @import("build_options");
const catalog = @import("catalog.zig");
const params = @import("params.zig");
const thread_cap = @import("thread_cap.zig");
const Channel = @import("Channel.zig");
const Request = @import("Request.zig");
const Session = @import("Session.zig");

pub const std_options: std.Options = options: {
    var options: std.Options = if (@hasDecl(adapter, "std_options")) adapter.std_options else .{};
    // Symbols turn it on, and then std's DWARF reader is most of what there is to compile.
    if (build_options.profiled) options.allow_stack_tracing = false;
    break :options options;
};

pub const std_options_debug_io: std.Io =
    if (@hasDecl(adapter, "debug_io")) adapter.debug_io else std.Options.debug_threaded_io.?.io();

// `Init.Minimal`, because the full `Init` starts a `Threaded` beside the runtime under test.
pub fn main(init: std.process.Init.Minimal) void {
    var request: Request = .{};
    const parsed = request.parse(init.args);
    var channel: Channel = .{ .commands = request.commands, .replies = request.replies };
    parsed catch channel.fail(.crash, "bad argument '{s}'. {s}", .{ request.last, Request.usage });
    if (request.real_user) |user| thread_cap.acceptAs(user);

    if (request.verb == .list) return catalog.list(&channel, built_in_scenarios ++ user_scenarios, adapter);
    if (request.verb == .probe) return serve(Probe, &channel, &request, init.environ);

    // A user's scenario hides a built-in one of the same name.
    inline for (user_scenarios ++ built_in_scenarios) |S| {
        if (comptime !isBuilt(S.about.name)) continue;
        if (std.mem.eql(u8, S.about.name, request.scenario)) {
            return serve(S, &channel, &request, init.environ);
        }
    }
    channel.fail(.unsupported, "this worker has no scenario '{s}'", .{request.scenario});
}

fn isBuilt(name: []const u8) bool {
    @setEvalBranchQuota(100_000);
    for (build_options.only) |wanted| if (std.mem.eql(u8, wanted, name)) return true;
    return build_options.only.len == 0;
}

fn serve(
    comptime S: type,
    channel: *Channel,
    request: *const Request,
    environ: std.process.Environ,
) void {
    var values: S.Params = .{};
    for (request.assignments.items) |assignment| {
        params.assign(S.Params, &values, assignment) catch
            channel.fail(.crash, "bad parameter '{s}'", .{assignment});
    }
    if (request.verb == .needs) return catalog.needs(channel, S, values);

    if (comptime S != Probe and !catalog.offers(adapter, S)) {
        channel.fail(.unsupported, "this runtime lacks {s}'s own API", .{S.about.own_api orelse "std.Io"});
    }
    const Code = if (comptime catalog.onEngine(adapter, S))
        S.OnEngine(adapter.file_engine)
    else if (S.about.own_api) |name| S.On(@field(adapter, name)) else S;
    var session: Session = .init(channel, request, &values);
    session.finish(adapter.run(session.job(Code, S, environ)));
}

/// Starts the runtime and does nothing on it, to learn what the adapter says of it.
const Probe = struct {
    pub const about: iobench.Scenario =
        .{ .name = "", .version = 1, .kind = .cold, .description = "", .operation = "" };
    pub const Params = struct {};

    pub fn run(_: *iobench.Trial, _: Params) !u64 {
        return 1;
    }
};
