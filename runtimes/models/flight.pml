/* How a task withdraws from a loop on another thread: io/Flight.zig and evented/Station.zig.
 *
 * A task has two operations in a loop. Results, a timeout or cancel, the task's recall and the
 * sleep of the loop's holder all race. The task must leave only when nothing points to its flight,
 * with no signal left over, and must not wait for ever. Defining a FAULT_ name plants a fault.
 */

#define LEGS 2

mtype = { nothing, first, last };

mtype awaits = first;  /* Flight.state */
byte holds = LEGS;
byte signals;
bool in_kernel[LEGS] = true;
bool canceled, recall_pushed, is_asleep, bell, gone;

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
    bool must_wake;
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
        /* Station.recall */
        recall_pushed = true;
        atomic { must_wake = is_asleep; is_asleep = false }
#ifndef FAULT_SILENT_RECALL
        bell = bell || must_wake;
#endif
        await_signal()
    :: else
    fi;
    atomic { assert(holds == 0 && signals == 0 && !recall_pushed); gone = true }
}

/* Station.run, as a poll or as a sleep. A result is sure to come only once the operation is canceled. */
active proctype holder() {
    bool owes, recalled, sleeps;
    byte leg;
    do
    :: if
       :: sleeps = true
       :: in_kernel[0] || in_kernel[1] -> sleeps = false
       fi;
#ifndef FAULT_ASLEEP_AFTER_LOOK
       is_asleep = is_asleep || sleeps;
#endif
       atomic { recalled = recall_pushed; recall_pushed = false }
#ifdef FAULT_ASLEEP_AFTER_LOOK
       is_asleep = is_asleep || sleeps;
#endif
       if
       :: recalled -> atomic { assert(!gone); canceled = true }; release()
       :: else
       fi;
       if
       :: recalled || !sleeps || in_kernel[0] || in_kernel[1]
       :: !recalled && sleeps ->
end:       bell || (canceled && (in_kernel[0] || in_kernel[1]))
       fi;
       bell = false;
       for (leg : 0 .. LEGS - 1) {
           if
           :: in_kernel[leg] -> in_kernel[leg] = false; release()
           :: true
           fi
       }
       is_asleep = is_asleep && !sleeps
    od
}
