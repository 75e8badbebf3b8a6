//! Tells the harness which scenarios there are and what they need, so that a scenario's own file
//! is the only place that describes it.

const std = @import("std");
const Scenario = @import("iobench").Scenario;
const Channel = @import("Channel.zig");

const Param = struct {
    name: []const u8,
    description: []const u8,
    unit: enum { count, bytes, duration, choice },
    default: []const u8,
    min: u64,
    max: u64,
    engine_only: bool,
    optional: bool,
    choices: []const [:0]const u8 = &.{},
};

pub fn offers(comptime adapter: type, comptime S: type) bool {
    if (@hasDecl(adapter, "file_engine")) return @hasDecl(S, "OnEngine");
    return @hasDecl(adapter, S.about.own_api orelse return true);
}

pub fn onEngine(comptime adapter: type, comptime S: type) bool {
    return @hasDecl(adapter, "file_engine") and @hasDecl(S, "OnEngine");
}

pub fn list(channel: *Channel, comptime scenarios: anytype, comptime adapter: type) void {
    inline for (scenarios) |S| {
        const about: Scenario = S.about;
        const params: []const Param = comptime describeParams(S);
        channel.send(.{
            .event = "scenario",
            .name = about.name,
            .version = about.version,
            .kind = about.kind,
            .group = about.group,
            .description = about.description,
            .why = about.why,
            .operation = about.operation,
            .headline = @as([]const u8, @tagName(about.headline)),
            .property = about.property,
            .paced = about.paced,
            .growth = about.growth,
            .params = params,
            .metrics = about.metrics,
            .shown = about.shown,
            .sweeps = about.sweeps,
            .gate = about.gate,
            .published = about.published,
            .own_api = about.own_api,
            .fio = about.fio,
            .on_engine = @as(bool, comptime onEngine(adapter, S)),
            .offered = @as(bool, comptime offers(adapter, S)),
        });
    }
    channel.send(.{ .event = "end" });
}

pub fn needs(channel: *Channel, comptime S: type, params: S.Params) void {
    const needed: Scenario.Needs = if (@hasDecl(S, "needs")) S.needs(params) else .{};
    channel.send(.{ .event = "needs", .needs = needed });
}

fn describeParams(comptime S: type) []const Param {
    @setEvalBranchQuota(100_000);
    var described: []const Param = &.{};
    for (std.meta.fieldNames(S.Params)) |name| {
        const param = for (S.about.params) |param| {
            if (std.mem.eql(u8, param.name, name)) break param;
        } else @compileError(S.about.name ++ ": about.params has no entry for Params." ++ name);
        described = described ++ .{describeParam(param, @field(S.Params{}, name))};
    }
    if (described.len != S.about.params.len) {
        @compileError(S.about.name ++ ": about.params has an entry that is no field of Params");
    }
    return described;
}

fn describeParam(comptime param: Scenario.Param, comptime default: anytype) Param {
    const T = @TypeOf(default);
    var described: Param = .{
        .name = param.name,
        .description = param.description,
        .unit = if (param.bytes) .bytes else .count,
        .default = undefined,
        .min = param.min,
        .max = param.max,
        .engine_only = param.engine_only,
        .optional = param.optional,
    };
    if (T == std.Io.Duration) {
        described.unit = .duration;
        described.default = std.fmt.comptimePrint("{d}ns", .{default.nanoseconds});
    } else if (@typeInfo(T) == .@"enum") {
        described.unit = .choice;
        described.default = @tagName(default);
        described.choices = std.meta.fieldNames(T);
    } else if (@typeInfo(T) == .int) {
        described.default = std.fmt.comptimePrint("{d}", .{default});
        described.max = @min(param.max, std.math.maxInt(T));
    } else @compileError("Params." ++ param.name ++ " is no integer, enum or Io.Duration");
    return described;
}
