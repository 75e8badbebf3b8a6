const loops = @import("loop");
const Flight = @import("io").Flight;

/// Where the coroutines wait for time and for the kernel. With one thread, that is the loop itself.
pub fn Station(comptime Loop: type) type {
    return struct {
        loop: Loop,
        waiter_count: usize = 0,

        const Self = @This();

        /// Each wait here is between these two calls.
        pub fn enter(station: *Self) void {
            station.waiter_count += 1;
        }

        pub fn leave(station: *Self) void {
            station.waiter_count -= 1;
        }

        pub fn transfersFiles(station: *Self) bool {
            return station.loop.transfersFiles();
        }

        pub fn submit(station: *Self, completion: *loops.Completion) void {
            station.loop.submit(completion);
        }

        pub fn recall(station: *Self, flight: *Flight) void {
            flight.cancel(&station.loop);
            flight.release();
        }

        pub fn startTimer(station: *Self, timer: *loops.Timer) void {
            station.loop.startTimer(timer);
        }

        /// The task has just seen that it has not rung, and no other thread can ring it.
        pub fn stopTimer(station: *Self, timer: *loops.Timer) void {
            station.loop.stopTimer(timer);
        }
    };
}
