const loops = @import("loop");
const Flight = @import("io").Flight;

/// Where the coroutines wait for time and for the kernel. With one thread, that is the loop itself.
pub fn Station(comptime Loop: type) type {
    return struct {
        loop: Loop,

        const Self = @This();

        pub fn recall(station: *Self, flight: *Flight) void {
            flight.cancel(&station.loop);
            flight.release();
        }

        /// The task has just seen that it has not rung, and no other thread can ring it.
        pub fn stopTimer(station: *Self, timer: *loops.Timer) void {
            station.loop.stopTimer(timer);
        }
    };
}
