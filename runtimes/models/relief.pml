/* How a worker whose task keeps the thread is relieved: evented/Monitor.zig and evented/Station.zig.
 *
 * A worker sleeps and wakes, lets one task wait in its station, and then runs a task that never
 * ends. The result of the wait may come at any time. It must be delivered, and the monitor
 * must then sleep. Only the worker's thread may enter the ring, so there the monitor sends a
 * signal. A relief that comes too late must not swallow the wake of a worker that goes to sleep.
 * Defining a FAULT_ name plants a fault.
 */

mtype = { none, submitted, in_kernel, finished, delivered };

mtype operation = none;
bool on_epoll, chosen, is_ready;
bool waits;                     /* Station.waiter_count != 0 */
bool loop_lock, was_relieved, bell;
bool worker_asleep, overdue;
bool monitor_asleep, signal_sent;
bool keeps;                     /* The worker's last task has begun. */
bool wants_wake;                /* The worker ends in a sleep, and another thread rings for it. */

#ifdef FAULT_NO_SIGNAL
#define NEEDS_OWN_THREAD false
#else
#define NEEDS_OWN_THREAD (!on_epoll && (operation == submitted || (operation == in_kernel && is_ready)))
#endif

/* Loop.exchange, under the lock */
inline exchange() {
    atomic {
        if
        :: operation == submitted || operation == in_kernel -> operation = (is_ready -> finished : in_kernel)
        :: else
        fi;
        bell = false
    }
}

/* Loop.runCallbacks, under the lock. The woken task leaves the station on another thread. */
inline run_callbacks() {
    if
    :: operation == finished -> operation = delivered; waits = false
    :: else
    fi
}

inline relieving_exchange() {
#ifndef FAULT_SWALLOWED_WAKE
    was_relieved = true;
#endif
    exchange()
}

/* Worker.announce */
inline announce() {
#ifndef FAULT_NO_ALERT
    if
    :: monitor_asleep -> if :: waits -> monitor_asleep = false :: else fi
    :: else
    fi
#else
    skip
#endif
}

/* Worker.sleep. The first one may end for any reason, and the last only by the bell. */
inline sleep(last) {
    worker_asleep = true;
    atomic { !loop_lock -> loop_lock = true }
    (!last || bell || was_relieved);
    exchange();
    run_callbacks();
    was_relieved = false;
    loop_lock = false;
    worker_asleep = false;
    overdue = false
}

active proctype worker() {
    atomic {
        if :: on_epoll = true :: on_epoll = false fi;
        if :: wants_wake = true :: wants_wake = false fi;
        chosen = true
    }
    waits = true;
    atomic { !loop_lock -> loop_lock = true }
    operation = submitted;
    loop_lock = false;
    if
    :: sleep(false)
    :: true
    fi;
    announce();
    if
    :: wants_wake -> bell = true; sleep(true); announce()
    :: else
    fi;
    keeps = true
}

/* Station.exchangeInHandler. Here it may also run beside its thread, which is more than it can do. */
active proctype handler() {
end:
    do
    :: atomic { signal_sent -> signal_sent = false }
       if
       :: atomic { !loop_lock -> loop_lock = true }; relieving_exchange(); loop_lock = false
       :: atomic { loop_lock -> skip }
       fi
    od
}

active proctype kernel() {
    is_ready = true
}

inline look(needed) {
    if
    :: worker_asleep -> needed = false
    :: else -> needed = waits
    fi
}

/* A tick that would change nothing is left out, so a monitor that ticks in vain is a deadlock. */
active proctype monitor() {
    bool is_kept, needed;
    chosen;
    do
    :: atomic { is_kept = !worker_asleep && overdue; overdue = overdue || !worker_asleep }
       if
       :: atomic { is_kept && !loop_lock -> loop_lock = true }
          if
          :: on_epoll -> relieving_exchange()
          :: else
          fi;
          run_callbacks();
          signal_sent = signal_sent || NEEDS_OWN_THREAD;
          loop_lock = false;
          (!keeps || !waits || operation == finished || (on_epoll && is_ready) || NEEDS_OWN_THREAD)
       :: atomic { !is_kept || loop_lock -> skip }
       fi;
       /* A worker that waits for its wake gets no help from further ticks. */
       (!worker_asleep || bell || was_relieved || !wants_wake || !loop_lock);
       look(needed);
       if
       :: !needed ->
          monitor_asleep = true;
#ifndef FAULT_NO_LAST_LOOK
          look(needed);
#endif
          if
          :: needed -> monitor_asleep = false
          :: else ->
end:         !monitor_asleep
          fi
       :: else
       fi
    od
}

active proctype task() {
    operation == delivered
}
