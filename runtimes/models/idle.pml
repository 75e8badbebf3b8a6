/* How cores fall asleep and are called: Idlers.zig, idle.zig and `wakeSleeper` of Scheduler.zig in evented/.
 *
 * A thread without a core puts two tasks in the shared queue. A task may keep its core for
 * ever, and there is no monitor. The last core starts vacant, and hiring a thread for it may fail.
 * In the end no task may wait beside a core that sleeps, nor beside a vacant one unless a hire failed.
 * Defining a FAULT_ name plants a fault, which spin must find.
 *
 * A core takes one task at a time. The cores' own queues promise no call, so they are left out,
 * and a search may have any result.
 */

#define CORES 3
#define LAST (CORES - 1)
#define NONE CORES
#define SEARCHING_MAX 1

mtype = { working, searching, sitting };

byte tasks;                     /* SharedQueue.count */
byte searching_count;
bool lock;                      /* Idlers.lock */
mtype seat[CORES] = { working, working, sitting };
bool bell[CORES];
bool is_vacant = true;          /* The last core is. */
bool hire_failed;

#define SLEEPS(core) (seat[core] == sitting && (core != LAST || !is_vacant))
#define ANY_SLEEPS (SLEEPS(0) || SLEEPS(1) || SLEEPS(2))

/* Idlers.sit. The counts change one after the other. */
inline sit(core) {
    atomic { !lock -> lock = true; was_searching = seat[core] == searching; seat[core] = sitting }
    atomic { searching_count = searching_count - was_searching; was_searching = false; lock = false }
}

/* Scheduler.callSleeper. A vacant core is called last. */
inline call_sleeper() {
    if
    :: searching_count == 0 && (ANY_SLEEPS || seat[LAST] == sitting) ->
        atomic {
            !lock;
            if
            :: searching_count == 0 && SLEEPS(0) -> called = 0
            :: searching_count == 0 && SLEEPS(1) -> called = 1
            :: searching_count == 0 && seat[LAST] == sitting && (!is_vacant || !ANY_SLEEPS) -> called = LAST
            :: else -> called = NONE
            fi;
            if
            :: called != NONE -> searching_count++; seat[called] = searching
            :: else
            fi
        }
        if
        :: called == NONE
        :: atomic { called < LAST || (called == LAST && !is_vacant) -> bell[called] = true }
        :: atomic { called == LAST && is_vacant -> is_vacant = false }
        :: atomic { called == LAST && is_vacant -> hire_failed = true }
           sit(LAST);
#ifndef FAULT_NO_WAKE_AFTER_FAILED_HIRE
           bell[0] = true;
           bell[1] = true;
           bell[LAST] = bell[LAST] || !is_vacant
#endif
        fi;
        called = 0
    :: else
    fi
}

active [CORES] proctype core() {
    bool was_searching;
    byte called;
end_vacant:
    (_pid != LAST || !is_vacant);

    /* idle.findTask */
find_task:
    if
    :: atomic { tasks != 0 -> tasks-- }; goto run_task
    :: else
    fi;
    if
    :: seat[_pid] != searching && searching_count < SEARCHING_MAX -> atomic { searching_count++; seat[_pid] = searching }
    :: else
    fi;
    if
    /* It steals a task, or naps. */
    :: seat[_pid] == searching -> goto run_task
    :: atomic { seat[_pid] == searching && searching_count == 1 -> bell[_pid] = false }; goto find_task
    :: sit(_pid)
    fi;
    if
#ifndef FAULT_NO_LAST_LOOK
    :: tasks != 0
#endif
    :: else ->
end_asleep:
        atomic { bell[_pid] -> bell[_pid] = false }
    fi;
    atomic { !lock -> seat[_pid] = (seat[_pid] == sitting -> working : seat[_pid]) }
    goto find_task;

    /* Worker.cycle */
run_task:
    atomic { was_searching = seat[_pid] == searching; searching_count = searching_count - was_searching; seat[_pid] = working }
    if
#ifdef FAULT_ONLY_SEARCHERS_RELAY
    :: atomic { tasks != 0 && was_searching -> was_searching = false }; call_sleeper()
#else
    :: atomic { tasks != 0 -> was_searching = false }; call_sleeper()
#endif
    :: else -> was_searching = false
    fi;
    if
    :: goto find_task
    :: atomic { true -> bell[_pid] = false }
    fi
}

/* Scheduler.readyWithoutCore */
active proctype outsider() {
    bool was_searching;
    byte called;
    tasks++;
    call_sleeper();
    tasks++;
    call_sleeper()
}

active proctype judge() {
    timeout -> assert(tasks == 0 || (!ANY_SLEEPS && (!is_vacant || hire_failed)))
}
