/* How a core passes between threads: Worker.zig, Crew.zig and Monitor.zig in evented/.
 *
 * The pinned caller starts two tasks and awaits one. The other keeps its thread for ever. Either
 * may step aside, the monitor may take the core from any task, and a spare may time out at any time.
 * Never are two workers inside the core, and the caller runs only on its own worker. In the end the
 * caller has finished, a worker sleeps in the core, none is claimed, and the monitor sleeps: any
 * other end is an invalid end state. Defining a FAULT_ name plants a fault, which spin must find.
 *
 * Each `atomic` block has one atomic instruction or one section under a lock. Ending a lease is one
 * step, which lease.pml justifies. There is one core; idle.pml has several. A reserved worker that
 * finds no thread waits for one here, whereas the code runs the task and may hold the caller up.
 */

#ifndef WORKERS
#define WORKERS 3               /* The first is the caller's. */
#endif
#define NOBODY WORKERS

/* A queue is a set of these, and gives them out in any order. */
#define CALLER 1
#define KEEPER 2
#define AWAITED 4

mtype = { vacant, working, spare, reserved, claimed, silent, listening, rung, unawaited, joined, parked, ended };

/* The core */
byte holder, queue, chosen;
bool sitting, is_asleep, loop_bell;

/* The workers */
bool outside[WORKERS];          /* Lease.phase == .task */
bool lease_ended[WORKERS];
mtype state[WORKERS] = vacant;
mtype bell[WORKERS] = silent;
bool gift[WORKERS], in_futex[WORKERS];
bool inbox;                     /* The first worker's, which can only hold the caller. */

byte shared_queue;
bool monitor_asleep;
mtype future = unawaited;       /* Of the awaited task. */
bool has_returned;              /* The awaited task's function has. */

/* Only for the assertions. */
byte inside;
bool caller_finished;

#define me _pid
#define IS(wanted) (state[1] == wanted || state[2] == wanted || state[WORKERS - 1] == wanted)
#define CAN_HIRE (IS(spare) || IS(vacant))
#ifdef FAULT_RESERVED_RUNS_ANY
#define MAY_RUN (task != CALLER || me == 0)
#else
#define MAY_RUN ((task == CALLER) == (me == 0) || (task == AWAITED && takes_guests && future != unawaited))
#endif

/* Crew.hire. A vacancy's thread starts once it is claimed. */
inline hire() {
    if
    :: state[1] == spare -> heir = 1
    :: state[2] == spare -> heir = 2
    :: WORKERS > 3 && state[WORKERS - 1] == spare -> heir = WORKERS - 1
    :: else -> heir = (state[1] == vacant -> 1 : (state[2] == vacant -> 2 : WORKERS - 1))
    fi;
    state[heir] = claimed
}

/* Crew.serve */
inline serve(core) {
    atomic {
        assert(state[heir] == claimed && bell[heir] != rung);
        gift[heir] = core;
        flag = bell[heir] == listening;
        bell[heir] = rung
    }
    atomic { in_futex[heir] = in_futex[heir] && !flag; flag = false; heir = 0 }
}

/* Crew.rest */
inline rest() {
    atomic {
        assert(state[me] == working && !has_core);
#ifdef FAULT_REST_BESIDE_INBOX
        rests = true;
#else
        rests = me != 0 || !inbox;
#endif
        state[me] = (rests -> (me == 0 -> reserved : spare) : working)
    }
}

inline come_inside() {
    if
    :: has_core -> assert(inside == NOBODY && holder == me); inside = me
    :: else
    fi
}

inline enter() {
    d_step { outside[me] = false; has_core = has_core && !lease_ended[me]; lease_ended[me] = false; come_inside() }
}

inline leave() {
    d_step { outside[me] = true; inside = (has_core -> NOBODY : inside) }
}

inline give() {
    d_step { assert(inside == me); holder = heir; has_core = false; inside = NOBODY }
}

/* Core.next */
inline next() {
    assert(inside == me);
    if
    :: chosen != 0 -> task = chosen; chosen = 0
    :: chosen == 0 && (queue & CALLER) -> task = CALLER
    :: chosen == 0 && (queue & KEEPER) -> task = KEEPER
    :: chosen == 0 && (queue & AWAITED) -> task = AWAITED
    :: else -> task = 0
    fi;
    queue = queue & ~task
}

inline admit_shared() {
    d_step { assert(inside == me); queue = queue | shared_queue; shared_queue = 0 }
}

/* Worker.push, and Scheduler.readyWithoutCore */
inline push(pushed) {
    if
    :: atomic { has_core -> assert(inside == me); queue = queue | pushed }
    :: atomic { !has_core -> shared_queue = shared_queue | pushed }
#ifndef FAULT_NO_CALL_WITHOUT_CORE
       atomic { flag = sitting; sitting = false }
       atomic { loop_bell = loop_bell || flag; flag = false }
#endif
    fi
}

/* Worker.successor. It also finds none when a poll is due. */
inline successor() {
    atomic {
        task = 0;
        if
        :: has_core ->
            next();
            if
            :: task != 0 && !MAY_RUN -> chosen = task; task = 0
            :: else
            fi
        :: true
        fi
    }
}

inline step_aside() {
    enter();
    if
    :: atomic { has_core && CAN_HIRE -> hire() }; give(); serve(true)
    :: !has_core || !CAN_HIRE
    fi;
    leave()
}

active [WORKERS] proctype worker() {
    bool has_core, rests, flag, takes_guests, is_timed;
    byte task, heir;

    if
    :: atomic { me == 0 -> state[me] = working; has_core = true; if :: takes_guests = true :: true fi }
    :: me != 0 -> goto end_of_thread
    fi;

    /* The caller, up to its await */
    leave(); enter(); push(KEEPER);
    leave(); enter(); push(AWAITED);
    leave();
    if
    :: atomic { future == ended -> caller_finished = true; goto end_of_task }
    :: atomic { future != ended -> future = joined }
    fi;
    enter();
    successor();
    if
    :: atomic { future == joined -> future = parked }
    :: future == ended -> push(CALLER)
    fi;

switch:
    if
    :: task == 0 -> goto await_task
    :: else -> leave()
    fi;
    if
    :: task == CALLER -> assert(me == 0 && future == ended); caller_finished = true; goto end_of_task
    :: task == KEEPER -> if :: step_aside() :: true fi; goto end_of_task
    :: task == AWAITED && !has_returned -> if :: step_aside() :: true fi; has_returned = true
    :: task == AWAITED && has_returned
    fi;

    /* The end of a task in Worker.runTasks, with Worker.moveToCore */
    enter();
    if
    :: has_core ->
        atomic { task = (future == parked -> CALLER : 0); future = ended; queue = queue | task }
        successor();
        goto switch
    :: else -> push(AWAITED); task = 0
    fi;

await_task:
    if
    :: atomic { me == 0 && inbox -> inbox = false; task = CALLER }; goto run_task
    :: me != 0 || !inbox
    fi;
    if
    :: !has_core -> rest(); goto await_core
    :: has_core -> if :: admit_shared() :: true fi
    fi;
    atomic { next() }
    if
    :: task == 0 -> admit_shared(); atomic { next() }
    :: else
    fi;
    if
    :: task == 0 ->
        /* idle.findTask and Station.run */
        sitting = true;
        if
        :: shared_queue == 0 ->
            is_asleep = true;
end_in_core:
            atomic { loop_bell -> loop_bell = false }
            is_asleep = false;
            admit_shared()
        :: else
        fi;
        sitting = false;
        goto await_task
    :: task != 0 && MAY_RUN -> goto run_task
    :: else
    fi;
    if
    :: atomic { task != CALLER && CAN_HIRE -> hire() }
    /* Crew.claimFor */
    :: atomic { task == CALLER && state[0] == reserved -> state[0] = claimed }
    :: atomic { task == CALLER && state[0] != reserved -> inbox = true; task = 0 }; goto await_task
    fi;
    atomic { chosen = task; task = 0; give() }
    rest();
    serve(true);

    /* Crew.wait. The caller's worker has no time limit. */
await_core:
    if
    :: atomic { rests -> rests = false; is_timed = me != 0 }
    :: else -> goto await_task
    fi;
listen:
    if
    :: bell[me] == rung
    :: atomic { bell[me] != rung -> bell[me] = listening }
       in_futex[me] = bell[me] == listening;
       if
       :: !in_futex[me]
       :: atomic { in_futex[me] && is_timed -> in_futex[me] = false; is_timed = false }
          /* Crew.withdraw, and Crew.retire */
          if
#ifdef FAULT_CLAIMED_SPARE_ENDS
          :: atomic { true -> state[me] = working }
#else
          :: true                   /* It has been claimed, or is the last spare. */
          :: atomic { state[me] != claimed -> state[me] = working }
#endif
             state[me] = vacant;
             goto end_of_thread
          fi
       fi;
       goto listen
    fi;
    d_step { bell[me] = silent; has_core = gift[me]; gift[me] = false; is_timed = false; come_inside() }
    d_step { assert(state[me] == claimed); state[me] = working }
    goto await_task;

    /* Worker.cycle, with Monitor.alert */
run_task:
#ifndef FAULT_NO_ALERT
    monitor_asleep = monitor_asleep && !has_core;
#endif
    goto switch;

end_of_thread:
    atomic { state[me] == claimed -> is_timed = true }
    goto listen;

end_of_task:
    false
}

/* A tick that would change nothing is left out, so a monitor that ticks in vain is a deadlock. */
active proctype monitor() {
    byte from, heir;
    bool is_taken, flag;
    do
    :: atomic { outside[holder] && CAN_HIRE -> from = holder; hire() }
       d_step {
           is_taken = outside[from] && holder == from && !lease_ended[from];
           lease_ended[from] = lease_ended[from] || is_taken;
           from = 0
       }
       holder = (is_taken -> heir : holder);
       serve(is_taken);
       is_taken = false
    :: is_asleep ->
       monitor_asleep = true;
       if
#ifndef FAULT_NO_LAST_LOOK
       :: !is_asleep -> monitor_asleep = false
#endif
       :: else ->
end:      !monitor_asleep
       fi
    od
}

active proctype judge() {
    timeout -> assert(caller_finished)
}
