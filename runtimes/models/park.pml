/* The park, wake and cancel protocol of io/Task.zig, as io/waiting.zig's futexWait uses it.
 *
 * One task waits on a futex three times, with or without a timeout, while two wakers, a canceler
 * and its timer race. Each `atomic` block is one atomic instruction or one section under a lock.
 * The model is sequentially consistent; the comments in the source argue for the weaker orders.
 * Defining a FAULT_ name plants a fault, which spin must find.
 */

#define SIGNAL 1
#define EXPIRY 2
#define CANCEL 4

byte posted, awaited;  /* Task.state */
byte delivered;
bool on_stack = true;  /* A thread is using the task's stack. */
bool queued;
bool listed;           /* In the futex table. */
bool timer_set;
bool ringing;          /* The lock on the alarms, held for a callback. */
byte wakes_taken, wakes_seen, cancels_seen;
bool cancel_sent;

inline enqueue() {
    assert(!queued && !on_stack);
    queued = true
}

/* Task.post, and what its caller does with a claim. */
inline post(event) {
    atomic {
#ifdef FAULT_CLAIM_AFTER_FAILED_PARK
        claims = (awaited & event) != 0;
#else
        claims = (awaited & event) != 0 && (awaited & posted) == 0;
#endif
        if
        :: claims -> awaited = 0; posted = posted | (event & CANCEL)
        :: else -> posted = posted | event
        fi
    }
    if
    :: claims -> delivered = event; enqueue()
    :: else
    fi
}

/* Caller.park: leave the stack, be settled, run again, Task.unpark. */
inline park(events, taken) {
    on_stack = false;
    atomic { awaited = events; parked = (posted & events) == 0 }
    if
    :: parked
    :: else -> enqueue()
    fi;
    atomic { queued -> queued = false; on_stack = true }
    seen = posted;
    if
    :: awaited != 0 || (seen & taken) != 0 -> atomic { seen = posted; posted = posted & ~taken; awaited = 0 }
    :: else
    fi;
    seen = seen | delivered;
    delivered = 0
}

inline acknowledge_cancel() {
    atomic { assert(posted & CANCEL); posted = posted & ~CANCEL; cancels_seen++ }
}

active proctype task() {
    byte round, seen;
    bool parked, removed;
    for (round : 1 .. 3) {
        listed = true;
        if
        /* Without a timeout only a cancel is sure to come. */
        :: cancels_seen == 0 -> park((SIGNAL | EXPIRY | CANCEL), SIGNAL)
        :: true ->
            timer_set = true;
            park((SIGNAL | EXPIRY | CANCEL), (SIGNAL | EXPIRY));
            if
            :: !(seen & EXPIRY) ->
                atomic { !ringing -> timer_set = false }
#ifndef FAULT_LATE_EXPIRY_STAYS
                posted = posted & ~EXPIRY
#endif
            :: else
            fi
        fi;
        if
        :: seen & SIGNAL -> wakes_seen++
        :: else ->
            atomic { removed = listed; listed = false }
            if
#ifndef FAULT_LEAVE_WITHOUT_SIGNAL
            :: !removed -> park(SIGNAL, SIGNAL); assert(seen & SIGNAL); wakes_seen++
#endif
            :: removed && (seen & CANCEL) -> acknowledge_cancel()
            :: else
            fi
        fi;
        /* The waiter and the timer are on the stack, and are gone from here on. */
        assert(!listed && !timer_set && !(posted & (SIGNAL | EXPIRY)) && wakes_seen == wakes_taken)
    }
    atomic { cancel_sent -> assert(cancels_seen + (posted & CANCEL) / CANCEL == 1) }
}

active [2] proctype waker() {
    bool claims, took;
    atomic { took = listed; listed = false; wakes_taken = wakes_taken + took }
    if
    :: took -> post(SIGNAL)
    :: else
    fi
}

active proctype canceler() {
    bool claims;
    post(CANCEL);
    cancel_sent = true
}

/* On any thread. */
active proctype timer() {
    bool claims;
end:
    do
    :: atomic { timer_set -> timer_set = false; ringing = true }; post(EXPIRY); ringing = false
    od
}
