/* Who may be inside a core: evented/Lease.zig, and `give` and `take` of evented/Core.zig.
 *
 * Three workers enter, leave and pass on one core without end, while the monitor tries to take it
 * at any time. Never are two inside, and a worker that goes on without the core does not hold it.
 * A worker's stores to its phase wait in a store buffer, as on x86-64, until a fence or an atomic
 * step drains it. Both kinds of fence are checked. The crew is one step here: see handoff.pml.
 * Defining a FAULT_ name plants a fault, which spin must find.
 */

#define WORKERS 3
#define NOBODY WORKERS

mtype = { none, given, ended, working, resting, claimed, served };

chan buffer[WORKERS] = [2] of { bool };
bool outside[WORKERS];          /* Lease.phase == .task, as other threads see it */
mtype notice[WORKERS] = none;
mtype state[WORKERS] = resting;
byte holder;
bool kernel_fences;

/* Only for the assertions. */
byte inside = NOBODY;
bool taking;                    /* The monitor has ended a lease, and not yet given the core. */

#define DRAINED(worker) (len(buffer[worker]) == 0)

inline hire() {
    atomic {
        if
        :: state[0] == resting -> spare = 0
        :: state[1] == resting -> spare = 1
        :: state[2] == resting -> spare = 2
        fi;
        state[spare] = claimed
    }
}

inline come_inside() {
    assert(inside == NOBODY && holder == me);
    inside = me
}

/* Worker.enter */
inline enter() {
    buffer[me]!false;
    (kernel_fences || DRAINED(me));
    if
    :: notice[me] == none
    :: else -> atomic { DRAINED(me) -> has_core = has_core && notice[me] != ended; notice[me] = none }
    fi;
    atomic {
        if
        :: has_core -> come_inside()
        :: else -> assert(holder != me || taking)
        fi
    }
}

inline leave() {
    atomic { buffer[me]!true; inside = (has_core -> NOBODY : inside) }
}

proctype worker(byte me) {
    bool has_core;
    byte spare;
end:
    atomic { state[me] == served -> state[me] = working; has_core = true; come_inside() }
    do
    :: leave(); enter()
    /* Worker.stepAside and Worker.awaitTask */
    :: atomic { has_core && DRAINED(me) -> hire() }
       atomic { has_core = false; inside = NOBODY; holder = spare }
       atomic { state[spare] = served; spare = 0 }
    :: atomic { !has_core && DRAINED(me) -> state[me] = resting; goto end }
    od
}

proctype memory() {
end:
    do
    :: buffer[0]?outside[0]
    :: buffer[1]?outside[1]
    :: buffer[2]?outside[2]
    od
}

/* Core.take. The holder that the monitor saw may be long out of date. */
proctype monitor() {
    byte from, spare;
    bool ends;
    do
    :: from = holder;
end:   hire();
       atomic { ends = notice[from] == none; notice[from] = (ends -> given : notice[from]) }
#ifndef FAULT_NO_MEMBARRIER
       (!ends || !kernel_fences || DRAINED(from));
#endif
       ends = ends && outside[from];
#ifndef FAULT_TAKE_FROM_FORMER_HOLDER
       ends = ends && holder == from;
#endif
       atomic {
           if
#ifdef FAULT_CLOSE_AFTER_ENTRY
           :: notice[from] == given || ends ->
#else
           :: notice[from] == given ->
#endif
              notice[from] = (ends -> ended : none)
           :: else -> ends = false
           fi;
           taking = ends;
           from = 0
       }
       if
       :: ends -> atomic { holder = spare; taking = false }
       :: else
       fi;
       atomic { state[spare] = (ends -> served : resting); spare = 0; ends = false }
    od
}

init {
    atomic {
        if :: kernel_fences = true :: kernel_fences = false fi;
        state[0] = served;
        run worker(0); run worker(1); run worker(2); run memory(); run monitor()
    }
}
