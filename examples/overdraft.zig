//! A bug that `zig test` shows about once in 10,000 runs, and its repair. `iobench test examples/overdraft.zig`
//! finds the one, and searches the schedules of the other.

const std = @import("std");
const Io = std.Io;

const Account = struct {
    mutex: Io.Mutex = .init,
    balance: i64 = 100,

    fn covers(account: *Account, io: Io, amount: i64) bool {
        account.mutex.lockUncancelable(io);
        defer account.mutex.unlock(io);
        return account.balance >= amount;
    }

    /// Another task can take the money between the two locks.
    fn withdrawHastily(account: *Account, io: Io, amount: i64) void {
        if (!account.covers(io, amount)) return;
        account.mutex.lockUncancelable(io);
        defer account.mutex.unlock(io);
        account.balance -= amount;
    }

    fn withdraw(account: *Account, io: Io, amount: i64) void {
        account.mutex.lockUncancelable(io);
        defer account.mutex.unlock(io);
        if (account.balance >= amount) account.balance -= amount;
    }
};

fn withdrawTwice(io: Io, comptime withdraw: anytype) !void {
    var account: Account = .{};
    var other = try io.concurrent(withdraw, .{ &account, io, 100 });
    withdraw(&account, io, 100);
    other.await(io);
    try std.testing.expectEqual(0, account.balance);
}

test "two locks" {
    try withdrawTwice(std.testing.io, Account.withdrawHastily);
}

test "one lock" {
    try withdrawTwice(std.testing.io, Account.withdraw);
}
