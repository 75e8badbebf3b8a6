//! Once the runtime has shut down, the program goes on with the signals and the children that it had.

const std = @import("std");
const SIG = std.posix.SIG;
const conformance = @import("iobench").conformance;
const Case = conformance.Case;
const Context = conformance.Context;
const customary = conformance.customary;
const linux = conformance.posix.linux;
const Fork = @import("Fork.zig");
const chores = @import("chores.zig");
const signals = @import("signals.zig");

const concurrent = "Io.concurrent";

pub const cases = Case.allOnlyOnLinux([_]Case{
    customary("handler/installed-before-init-outlasts-shutdown", concurrent, chores.all)
        .prepared(handleAll).followedBy(allAreHandled),
    customary("handler/installed-after-init-outlasts-shutdown", concurrent, handleAndWork).followedBy(usualAreHandled),
    customary("handler/default-actions-outlast-shutdown", concurrent, chores.all)
        .prepared(noteActions).followedBy(actionsAreBack),
    customary("handler/alternate-stack-from-before-init-outlasts-shutdown", concurrent, workOnMainThread)
        .prepared(setStack).followedBy(stackIsKept),
    customary("handler/alternate-stack-from-after-init-outlasts-shutdown", concurrent, setStackAndWork)
        .followedBy(stackIsKept),
    customary("handler/no-alternate-stack-is-left-by-shutdown", concurrent, workOnMainThread)
        .prepared(removeStack).followedBy(stackIsKept),
    customary("mask/from-before-init-outlasts-shutdown", concurrent, workOnMainThread)
        .prepared(signals.blockSome).followedBy(maskIsKept),
    customary("mask/from-after-init-outlasts-shutdown", concurrent, changeMaskAndWork)
        .prepared(signals.blockSome).followedBy(changedMaskIsKept),
    customary("fork/own-child-outlasts-shutdown", concurrent, forkAndWork).followedBy(childIsKept),
});

const when = "after the runtime shut down";

/// A runtime may take SIGIO and SIGPIPE for as long as it lives.
const all_signals = signals.usual ++ [_]SIG{ .IO, .PIPE };

fn workOnMainThread(t: *Context) !void {
    chores.requireMainThread(t);
    try chores.all(t);
}

fn handleAll(_: *Context) !void {
    signals.handle(&all_signals);
}

fn allAreHandled(t: *Context) !void {
    signals.expectHandled(t, &all_signals);
}

fn handleAndWork(t: *Context) !void {
    signals.handle(&signals.usual);
    try chores.all(t);
}

fn usualAreHandled(t: *Context) !void {
    signals.expectHandled(t, &signals.usual);
}

var actions: [signals.usual.len]std.posix.Sigaction = undefined;

fn noteActions(_: *Context) !void {
    conformance.offer.require(.real_handles);
    for (&actions, signals.usual) |*action, signal| action.* = signals.actionOf(signal);
}

fn actionsAreBack(t: *Context) !void {
    for (actions, signals.usual) |action, signal| {
        if (signals.actionOf(signal).handler.handler == action.handler.handler) continue;
        t.fail(when ++ ", SIG{t} does not have the action that it had before", .{signal});
    }
}

var stack: ?[]u8 = null;

fn setStack(t: *Context) !void {
    stack = try signals.setAlternateStack(t);
}

fn setStackAndWork(t: *Context) !void {
    chores.requireMainThread(t);
    try setStack(t);
    try chores.all(t);
}

/// A runtime may then supply one, but a later signal must not run on memory that it has freed.
fn removeStack(_: *Context) !void {
    var none = std.mem.zeroes(linux.stack_t);
    none.flags = linux.SS.DISABLE;
    _ = linux.sigaltstack(&none, null);
}

fn stackIsKept(t: *Context) !void {
    signals.expectAlternateStack(t, when, stack);
}

fn changeMaskAndWork(t: *Context) !void {
    chores.requireMainThread(t);
    signals.unblock(&.{.USR2});
    signals.block(&.{.TERM});
    try chores.all(t);
}

fn maskIsKept(t: *Context) !void {
    signals.expectMask(t, when, signals.mask_before_init);
}

fn changedMaskIsKept(t: *Context) !void {
    var changed = signals.mask_before_init;
    linux.sigdelset(&changed, .USR2);
    linux.sigaddset(&changed, .TERM);
    signals.expectMask(t, when, changed);
}

var child: Fork = undefined;

fn exitWith7() void {
    linux.exit_group(7);
}

fn forkAndWork(t: *Context) !void {
    child = .start(t, exitWith7, .{});
    try chores.all(t);
}

fn childIsKept(_: *Context) !void {
    child.expectExit("its exit", 7);
}
