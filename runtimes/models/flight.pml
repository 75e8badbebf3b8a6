/* How a task withdraws from a loop on another thread: io/Flight.zig and evented/Station.zig.
 *
 * A task has two operations in a loop. Results, a timeout or cancel, the task's recall and the
 * sleep of the loop's worker all race. The task must leave only when nothing points to its flight,
 * with no signal left over, and must not wait for ever. Defining a FAULT_ name plants a fault.
 */

#define LEGS 2

mtype = { nothing, first, last };

mtype awaits = first;  /* Flight.state */
byte holds = LEGS;
byte signals;
bool in_kernel[LEGS] = true;
bool canceled, recall_pushed, bell, gone;

/* Flight.release */
inline release() {
    atomic {
        assert(!gone);
        owes = awaits == first || (awaits == last && holds == 1);
        awaits = (owes -> nothing : awaits);
        holds--
    }
    if
    :: owes -> atomic { assert(!gone); signals++ }
    :: else
    fi
}

inline await_signal() {
    atomic { signals != 0 -> signals-- }
}

active proctype task() {
    mtype before;
    if
    :: await_signal()
    :: true ->
        atomic { before = awaits; awaits = nothing }
        if
#ifndef FAULT_SIGNAL_LEFT_BEHIND
        :: before == nothing -> await_signal()
#endif
        :: else
        fi
    fi;
    if
    :: holds != 0 ->
        atomic { awaits = last; holds++ }
        recall_pushed = true;
#ifndef FAULT_SILENT_RECALL
        bell = true;
#endif
        await_signal()
    :: else
    fi;
    atomic { assert(holds == 0 && signals == 0 && !recall_pushed); gone = true }
}

/* Station.run. A result is sure to come only once the operation is canceled. */
active proctype worker() {
    bool owes, recalled;
    byte leg;
    do
    :: atomic { recalled = recall_pushed; recall_pushed = false; canceled = canceled || recalled }
       if
       :: recalled
       :: !recalled ->
end:       atomic { bell || (canceled && (in_kernel[0] || in_kernel[1])) -> bell = false }
       :: !recalled && (in_kernel[0] || in_kernel[1])
       fi;
       for (leg : 0 .. LEGS - 1) {
           if
           :: in_kernel[leg] -> in_kernel[leg] = false; release()
           :: !in_kernel[leg] || !canceled
           fi
       }
       if
       :: recalled -> release()
       :: else
       fi
    od
}
