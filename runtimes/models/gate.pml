/* How a cancel interrupts a system call: io/Gate.zig, and `has_cancels` in evented/Monitor.zig.
 *
 * A thread makes one call for each of two tasks. Each task may be canceled at any time, and its call
 * may then be one that only a signal ends. A signal must arrive only within the `Gate.call` of a
 * canceled task, and the thread must get through both calls. All cores sleep, so that nothing else
 * keeps the monitor up. Defining a FAULT_ name plants a fault, which spin must find.
 */

#define TASKS 2

mtype = { shut, open, held, signaled };

mtype state = shut;
byte gate_task;
bool canceled[TASKS], is_spared[TASKS];
bool has_cancels, monitor_asleep;
bool pending;          /* A signal has been sent, and has not arrived. */
bool in_kernel;        /* The thread waits in the call. */
bool in_gate;          /* Only for the assertions. */

/* The kernel does this at the end of any system call, and may do it at any other time. */
inline deliver() {
    assert(!pending || (in_gate && canceled[gate_task]));
    in_kernel = in_kernel && !pending;
    pending = false
}

/* Gate.shutAfterSender */
inline shut_after_sender() {
    do
    :: seen = state;
       atomic {
#ifdef FAULT_SHUT_WHILE_HELD
           is_shut = state == seen;
#else
           is_shut = seen != held && state == seen;
#endif
           state = (is_shut -> shut : state)
       }
#ifndef FAULT_NO_YIELD
       atomic { deliver() }
#endif
       if
       :: is_shut -> break
       :: else
       fi
    od
}

/* Gate.call */
active proctype thread() {
    byte task;
    mtype seen;
    bool is_shut;
    for (task : 0 .. TASKS - 1) {
        atomic { gate_task = task; in_gate = true }
        state = open;
        do
        :: canceled[task] -> break
        :: else ->
            if
            :: atomic { deliver() }; break
            :: in_kernel = true;
               if
               :: !in_kernel
               :: atomic { is_spared[task] -> in_kernel = false; deliver() }; break
               fi
            fi
        od;
        if
        :: atomic { state == open -> state = shut }
        :: else -> shut_after_sender()
        fi;
        in_gate = false
    }
}

active proctype kernel() {
end:
    do
    :: atomic { pending -> deliver() }
    od
}

/* caller.postCancel and Monitor.noteCancel */
proctype canceler(byte task) {
    if
    :: is_spared[task] = true
    :: canceled[task] = true;
       if
       :: !has_cancels -> has_cancels = true
       :: else
       fi;
       if
       :: monitor_asleep -> monitor_asleep = false
       :: else
       fi
    fi
}

/* Gate.interrupt */
inline interrupt() {
    before = state;
    if
    :: atomic { before != shut && state == before -> state = held }
       is_canceled = canceled[gate_task];
       pending = pending || is_canceled;
       state = (is_canceled -> signaled : before)
    :: else -> is_canceled = false
    fi
}

active proctype monitor() {
    mtype before;
    bool is_canceled;
    do
    :: if
       :: atomic { has_cancels -> has_cancels = false }
          interrupt();
#ifndef FAULT_SIGNAL_ONLY_ONCE
          has_cancels = has_cancels || is_canceled
#endif
       :: else
       fi;
       if
       :: !has_cancels ->
          monitor_asleep = true;
          if
#ifndef FAULT_NO_LAST_LOOK
          :: has_cancels -> monitor_asleep = false
#endif
          :: else ->
end:         !monitor_asleep
          fi
       :: else
       fi
    od
}

init {
    atomic { run canceler(0); run canceler(1) }
}
