//! What the cases test. The score counts these, so that one fault is not counted once for each case.
//! A case belongs to the first rule that matches it, so rules about every call come first.

const Rule = @import("iobench").conformance.Rule;
const contract = Rule.contract;
const customary = Rule.customary;

pub const all = [_]Rule{
    // A disk that is slow, hung or failing, for every file call.
    contract("hung-disk-blocks-one-task", "A call that the disk blocks holds up only its own task, however many are blocked.", "hung-disk")
        .brokenAs(.hang_or_crash)
        .statedBy("Io.concurrent"),
    contract("disk-cancel-loses-nothing", "A call that is canceled while it waits for the disk reports its result, or has had no effect.", "slow-disk/*-loses-nothing-to-a-cancel")
        .brokenAs(.data_loss)
        .statedBy("Io.Future.cancel"),
    contract("disk-failure-is-reported", "A call that the disk fails returns an error, and not success, the end or a missing file.", "failing-disk/*-reports-a-*")
        .brokenAs(.data_loss),
    contract("short-transfers", "When the disk moves fewer bytes than asked, the counts, positions and data are right.", "failing-disk/*-counts-short-transfers")
        .brokenAs(.data_loss),
    customary("disk-calls-survive-signals", "A signal during a file call loses nothing, repeats nothing and gives no error.", "slow-disk/*-survives-a-signal")
        .brokenAs(.data_loss),
    customary("disk-calls-are-undisturbed", "A runtime's own signals neither fail a file call nor interrupt the flush in a close.", "slow-disk/*-works-beside-busy-sockets")
        .brokenAs(.data_loss),
    customary("disk-failure-is-named", "A failure of the disk gives the error that the call's error set has for it.", "failing-disk/*-names-a-*"),
    customary("disk-failure-is-survived", "A call that cannot report a failure of the disk returns, and a close is not repeated.", "failing-disk/*-survives-a-failure"),

    // Cancelation, for every call.
    contract("pending-cancel", "With a cancel pending, a call that can return Canceled returns it and does nothing else.", "*heeds-pending-cancel *heed-pending-cancel cancel/pending-at-* *is-a-cancelation-point*")
        .statedBy("Io.Future.cancel"),
    contract("cancel-is-kept", "A call that does not return Canceled leaves the cancel pending for a later call.", "*is-no-cancelation-point *keeps-the-request *keep-the-request *leaves-the-callers-request *keeps-a-cancel-request cancel/is-kept-* cancel/is-not-lost-* cancel/request-outlasts-* futex/wake-works-with-a-cancel-pending race/cancel-meets-the-end-*")
        .statedBy("Io.Future.cancel"),
    contract("cancel-interrupts", "A cancel ends a call that is waiting, with error.Canceled.", "*canceled-while-* *is-canceled cancel/sleep-is-interrupted *canceled-read-leaves-its-buffer-alone")
        .brokenAs(.hang_or_crash)
        .statedBy("Io.Future.cancel"),
    contract("cancel-racing-a-wake", "A wake that meets a cancel still reaches a waiter, and the cancel still arrives.", "futex/*racing*cancel* futex/*canceled-waiter mutex/*cancel* rwlock/cancel* condition/*cancel-* race/canceled-lockers-* race/cancel-meets-a-timeout-*"),
    contract("cancel-racing-completion", "A call that is canceled as it completes either reports its result or has had no effect.", "*racing-cancel* *cancel-racing* race/canceled-readers-*")
        .brokenAs(.data_loss)
        .statedBy("Io.Future.cancel"),
    contract("protection-holds", "While protection is on, no call returns Canceled, and the cancel stays pending.", "*protected-while-waiting protection/covers-* protection/request-* protection/await-* protection/does-not-* *under-protection group/*protect* race/*protection cancel/recancel-waits-*")
        .statedBy("Io.CancelProtection.blocked"),
    contract("protection-state", "Each task has its own protection state, which starts unblocked and which a swap returns.", "protection")
        .statedBy("Io.CancelProtection"),
    contract("recancel", "After recancel, the next cancelation point returns Canceled again.", "cancel/recancel-*"),
    contract("cancel-delivery", "A cancel reaches its own task and no other, once, and waits for that task to end.", "cancel future/cancel* race/every-task-*"),

    // Waiting and time, for every call.
    contract("waiting-blocks-one-task", "A call that waits holds up only its own task, however many tasks wait.", "*waits-while-others-run *waits-in-numbers *-waiters-than-any-pool tcp/connect-waits-* *wait-on-one-socket")
        .brokenAs(.hang_or_crash)
        .statedBy("Io.concurrent"),
    contract("timeout-expires", "A timeout expires on its own clock, as a duration or a deadline, and not before.", "*expires-awake-* *expires-boot-* *expires-real-* *times-out-awake-* *times-out-boot-* *times-out-real-* timeout/*-counts-from-the-call stdio/run-times-out"),
    contract("timeout-extremes", "A timeout in the past expires at once, and one far in the future does not.", "*in-the-past-* *far-in-the-future-* *expired-timeout* *lasts-until-canceled"),
    contract("timeout-is-not-restarted", "A signal or a stray wake neither ends a timed wait early nor starts it again.", "*stream-of-signals *stream-of-wakes sleep/outlasts-signals sleep/is-not-ended-*"),
    contract("timeout-ends-cleanly", "A call that times out has had no effect, and its timeout does not outlive it.", "*timeout-racing-* *racing-a-timeout* *-later *timeout-ends-with-* *timed-out-waiter")
        .brokenAs(.data_loss),
    contract("timed-calls", "A call with a timeout works as it does without one, and returns when the timeout is over.", "*-in-time *before-the-timeout *within-its-timeout *with-timeout-is-refused *with-a-timeout *keeps-to-its-timeout operate/timed-read-of-* operate/timed-read-sees-* operate/socket-*"),
    contract("cpu-clocks", "The CPU clocks count the time of the process or the thread.", "clock/cpu-*"),
    contract("clocks", "Each clock reports the time that it is named for, and the monotonic ones never go back.", "clock"),
    contract("sleep", "A sleep lasts at least as long as it was asked to, whatever other sleeps do.", "sleep"),

    // Tasks.
    contract("task-values", "A task gets a copy of its arguments and returns its result, at any size and alignment.", "future/values-* future/arguments-* group/arguments-* future/returns-*")
        .brokenAs(.data_loss),
    contract("concurrent-runs", "A task that is started concurrently runs whether or not it is awaited.", "future/concurrent-* future/async-runs-* group/concurrent-*"),
    contract("await", "A task runs exactly once, and await returns when it has ended.", "future"),
    contract("group-reuse", "A group takes new tasks after it has been awaited or canceled, or has emptied.", "group/reused-* group/empties-*"),
    contract("group-cancel", "Canceling a group, or its await, cancels every member and waits for them.", "group/*cancel* race/cancel-of-a-growing-*"),
    contract("group-releases", "A group releases each member's resources when that member returns.", "group/long-lived-* leftovers")
        .statedBy("Io.Group"),
    contract("group-await", "Awaiting a group waits for all of its members, whoever added them.", "group"),
    contract("select", "A select delivers the result of each of its tasks once.", "select"),
    contract("task-stack", "A task's stack and registers keep their contents while it waits.", "stack")
        .brokenAs(.data_loss),
    contract("without-resources", "Without memory or descriptors, a call works or returns an error that its type allows.", "memory"),
    contract("other-threads", "What std calls thread-safe works from a thread that the runtime did not start.", "foreign"),

    // Waiting for other tasks.
    contract("futex", "A futex wait blocks while the value is unchanged, and a wake unblocks its waiters.", "futex"),
    contract("locks", "A mutex, a reader-writer lock and a semaphore admit as many tasks as they promise.", "mutex rwlock semaphore"),
    contract("conditions", "A condition or an event wakes the tasks that wait for it, and no others.", "condition event"),
    contract("queue", "A queue delivers every element once and in order.", "queue")
        .brokenAs(.data_loss),

    // Reading and writing.
    contract("vectors", "Reads fill their buffers in order, and writes send the header, the data and the splat.", "*-scatters *-gathers *-splats *write-of-nothing")
        .brokenAs(.data_loss),
    contract("large-values", "Offsets, lengths, counts and ids work at the full width of their types.", "*-gib *-gigabytes *past-16-bits *thousands-of-bytes *hundreds-of-links"),
    contract("ioctl", "An ioctl operation passes its argument, and returns the result or the negative errno.", "operate/ioctl-*"),
    contract("batch-cancel", "After Batch.cancel, completed operations are reported and canceled ones are absent.", "batch/cancel*")
        .statedBy("Io.Batch.cancel"),
    contract("operation-errors", "A failed operation reports its own error as its result.", "*calls-name-their-errors batch/error-is-*"),
    contract("datagram-flags", "Receiving honours its flags, and reports the sender and any truncation.", "*receive-peeks *receive-describes-* udp/peek-* udp/trunc-* udp/receive-reports-* udp*/receive*names-each-sender"),
    contract("batch", "A batch completes each operation once, under its index, and await returns one or more.", "batch operate"),
    contract("file-data", "A file reads back what was written, at the position or at the given offset.", "file seek")
        .brokenAs(.data_loss),
    contract("file-copy", "Sending a file copies the bytes that were asked for, or returns Unimplemented.", "copy")
        .brokenAs(.data_loss),
    contract("stream-end", "A stream delivers its data before its end, and a closed peer wakes the other side.", "*data-comes-before-* *close-wakes-* *closed-peer-fails")
        .brokenAs(.data_loss),
    contract("stream-data", "A pipe or a connection carries every byte once and in order.", "*carries-bytes-in-order *reused-descriptor-*")
        .brokenAs(.data_loss),
    contract("unseekable", "A pipe refuses positional calls with Unseekable, so that readers fall back to streaming.", "pipe/is-unseekable pipe/reader-and-writer-*")
        .statedBy("Io.File.reader"),
    contract("file-flags", "File.flags describes the descriptor, and calls on the file go by it.", "open/flags-* pipe/nonblocking-*"),
    contract("terminals", "Terminals, and nothing else, are recognised as terminals.", "terminal"),

    // Files and directories.
    contract("paths", "A call finds its path however that is spelled.", "path/*-any-spelling"),
    contract("wtf8-names", "On Windows, a name is WTF-8: it need not be valid Unicode, and other bytes are refused.", "wtf8"),
    contract("resolve-beneath", "With resolve_beneath, no path leads out of its directory, where the system can ensure that.", "beneath")
        .statedBy("Io.Dir.OpenFileOptions.resolve_beneath"),
    contract("open-options", "Opening a file honours each option.", "open"),
    contract("create-options", "Creating a file honours each option.", "create"),
    contract("close", "Closing releases each handle that it is given.", "close dir/close-* udp/close-* tcp/closed-*"),
    contract("atomic-files", "An atomic file appears whole, or not at all.", "atomic"),
    contract("file-locks", "A file lock excludes other processes until it is released.", "lock"),
    contract("memory-maps", "A memory map shows the file's contents, and writes its own back.", "map")
        .brokenAs(.data_loss),
    contract("stat", "Stat and length describe the file as it is.", "stat length/is-*"),
    contract("set-length", "Setting the length truncates the file or extends it with zeros.", "length")
        .brokenAs(.data_loss),
    contract("sync", "Sync returns when the file's changes have reached the disk.", "sync")
        .brokenAs(.data_loss),
    contract("permissions", "Permissions are set and checked as given.", "permissions access"),
    contract("owners", "The owner and the group are set as given.", "owner"),
    contract("timestamps", "Timestamps are set as given, and clamped to what the file system can store.", "times"),
    contract("directories", "Directories are created and opened as their options say.", "dir"),
    contract("iterate", "Reading a directory gives each entry once.", "iterate"),
    contract("delete", "Deleting removes the name that it is given, and nothing else.", "delete"),
    contract("rename", "Renaming moves the same file, and replaces the destination only where it should.", "rename"),
    contract("links", "Symbolic and hard links are made and read as given.", "symlink hardlink"),
    contract("real-path", "A real path is absolute and resolved, or the call says that it does not fit.", "real-path *does-not-fit"),
    contract("device-errors", "Pipes and devices report the errors that the operation's type names.", "pipe device"),

    // The network.
    contract("control-data", "Control data and urgent bytes travel beside the data.", "*control-data* tcp/urgent-* unix/descriptor-* flags/*urgent*"),
    contract("stream-messages", "A send on a connected stream reports how many bytes went.", "tcp/send-*")
        .brokenAs(.data_loss),
    contract("shutdown", "Shutting down ends the direction that it is given, and wakes a waiting accept.", "*/shutdown-* tcp/unconnected-*"),
    contract("reset", "A connection that is reset or times out gives an error, and not the end of the stream.", "tcp/reset-* *given-up*")
        .brokenAs(.data_loss),
    contract("connect", "Connecting gives a stream, or the error that names why not.", "tcp*/connect-*"),
    contract("listen", "Listening and accepting honour the address and each option.", "tcp tcp6"),
    contract("unix-sockets", "Unix sockets take every address that UnixAddress can hold.", "unix socket"),
    contract("bind", "Binding honours the address and each option.", "udp*/bind-* udp6/ip6-* udp6/dual-* udp/broadcast-*"),
    contract("send", "Each datagram is sent whole, and the count says how many went.", "udp*/send* udp*/every-size-* udp/empty-* udp/oversize-*")
        .brokenAs(.data_loss),
    contract("receive", "Each datagram is received once.", "udp udp6")
        .brokenAs(.data_loss),
    contract("interfaces", "Interface names and indexes translate both ways.", "interface"),
    contract("lookup-queue", "A lookup gives one canonical name, never blocks on 16 slots, and closes its queue.", "lookup/*canonical-name lookup/never-* lookup/waits-*")
        .statedBy("Io.net.HostName.lookup"),
    contract("lookup", "A lookup gives the addresses of the name, or the error that names why not.", "lookup"),

    // Processes.
    contract("spawn-finds", "Spawning finds the program as argv[0] and the parent's PATH say.", "spawn/search* spawn/does-not-* spawn/expands-* spawn/finds-* spawn/from-a-dir-* spawn/runs-*"),
    contract("spawn-options", "A child starts with the arguments, environment and options that it was given.", "spawn"),
    contract("child-streams", "A child's standard streams are connected as the options say.", "stdio"),
    contract("child-kill", "Killing a child ends it, and releases it.", "child/kill-*"),
    contract("child-wait", "Waiting for a child tells how that child ended, and releases it.", "child"),
    contract("replace", "Replacing the process runs the new program, or returns the error that names why not.", "process/*replace*"),
    contract("own-process", "The process can find its executable, and read and change its working directory.", "process"),

    // The rest.
    contract("random", "Random bytes fill the buffer and do not repeat, and secure ones come from outside.", "random"),
    contract("stderr-lock", "The lock on standard error excludes other tasks, and unlocking flushes.", "stderr"),
    contract("whole-programs", "Programs that are built from std's own layers work from start to end.", "http pipeline tree-copy"),

    // Customary: std's text is silent.
    customary("dropped-privileges", "A privilege that the program gives up before its first task is lost to tasks, file calls and children.", "privilege"),
    customary("process-settings", "Calls and children go by the present working directory, umask, limits and standard streams.", "setting"),
    customary("blocked-signals", "No thread of the runtime takes a signal that the program blocked before its first task.", "mask/signal* mask/sigwait-* mask/tasks-block-*"),
    customary("signal-masks", "The program keeps its signal mask, its children get that mask, and a task can handle its own faults.", "mask"),
    customary("handlers-on-task-stacks", "A signal handler can run on a task's stack, and harms nothing there.", "handler/runs-on-* handler/spares-*")
        .brokenAs(.data_loss),
    customary("signal-handlers", "The program's signal handlers, timers and alternate stack remain its own.", "handler"),
    customary("early-fork", "After a fork before the first task, the runtime works in both processes.", "fork/early-*"),
    customary("fork-randomness", "A parent and its forked child get different random bytes.", "fork/random-*"),
    customary("late-fork", "A forked child that only executes a program or exits does its parent no harm.", "fork/late-*"),
    customary("own-children", "The runtime neither reaps nor signals a child that the program started without it.", "fork/own-*"),
    customary("stack-guard", "A task that outgrows its stack traps, and does not overwrite another task's.", "frame/overflow-* frame/*-cannot-reach-*")
        .brokenAs(.data_loss),
    customary("own-calls-are-not-interrupted", "The runtime does not end the program's own system calls with EINTR.", "blocking/*interrupt*"),
    customary("thread-state", "Between two calls to the Io, a task keeps its thread, its thread-locals and errno.", "blocking/thread-state-*")
        .brokenAs(.data_loss),
    customary("many-kept-threads", "Other tasks go on even if more tasks block or compute than there are threads.", "blocking/*-beside-many-* blocking/*-beside-hundreds")
        .brokenAs(.hang_or_crash),
    customary("caller-keeps-its-thread", "The code that started the runtime stays on its thread, and does not wait there behind a task.", "caller/returns-* caller/stays-*")
        .brokenAs(.hang_or_crash),
    customary("refused-renames", "Without a flag or a kind of link, a name is still made or moved whole, and replaces nothing that it should not.", "refused/rename-* refused/atomic-* refused/link-* refused/symlink-*")
        .brokenAs(.data_loss),
    customary("refused-transfers", "Without a newer way to move a file's bytes, each still goes to its place once.", "refused/read-write-* refused/pipe-* refused/copy-* refused/send-file-* refused/map-* refused/length-*")
        .brokenAs(.data_loss),
    customary("refused-guarantees", "A sync or a lock that the kernel refuses is not reported as done.", "refused/sync-* refused/lock-*")
        .brokenAs(.data_loss),
    customary("refused-path-calls", "Without a newer call on paths, each option is still honoured and each answer is right.", "refused/stat-* refused/open-* refused/access-* refused/permissions-* refused/owner-* refused/times-* refused/make-path-*"),
    customary("refused-entropy", "Without getrandom, random bytes are still random, or the secure call fails.", "refused/random-*"),
    customary("refused-socket-features", "Sockets work without the flags, options and families that a host may lack.", "refused/stream-* refused/datagrams-* refused/listen-* refused/families-*"),
    customary("refused-process-calls", "Children start, end and inherit the right descriptors without the newer calls for that.", "refused/spawn-* refused/kill-* refused/close-*"),
    customary("refused-scheduling-calls", "Tasks, timers and wakes work without the newer calls for them, or the runtime declines to start.", "refused/tasks-*"),
    customary("passing-accept-errors", "An error in accept loses no connection and no descriptor, and the listener works afterwards.", "passing-error/accept-*")
        .brokenAs(.data_loss),
    customary("passing-connect-errors", "A connect that meets an error gives a working connection or an error, and leaves no descriptor.", "passing-error/connect-* passing-error/timed-connect-*"),
    customary("passing-send-errors", "When sending meets an error, exactly what is reported as sent has gone, once.", "passing-error/send-* passing-error/write-*")
        .brokenAs(.data_loss),
    customary("passing-receive-errors", "When receiving meets an error, nothing is lost or made up, and it is not the end of the stream.", "passing-error/receive-* passing-error/read-*")
        .brokenAs(.data_loss),
    customary("inherited-state", "A runtime works with the signals and streams that its parent left it.", "*inherited-* spawn/child-has-default-*"),
    customary("stream-message-calls", "The message calls work on a connected stream, as recvmsg and sendmsg do.", "tcp/message-* unix/message-* *given-up*"),
    customary("signals-do-not-interrupt", "A signal does not end a call that is waiting.", "*outlasts-signals"),
    customary("no-spinning", "A runtime uses no CPU time while all of its tasks wait.", "*without-spinning *does-not-spin *uses-no-processor futex/waits-*"),
    customary("timeouts-are-punctual", "A timeout expires soon after its time.", "*far-too-*"),
    customary("ready-beats-timeout", "An operation that is ready succeeds even if its timeout has expired.", "*expired-timeout*"),
    customary("close-on-exec", "Descriptors do not leak into child processes.", "*close-on-exec *not-inherited stdio/*descriptor* stdio/pipes-are-*"),
    customary("no-leaks", "Repeated calls and a shutdown leave no descriptors, threads, children or memory behind.", "leftovers *leak* *nothing-behind* spawn/failure-* *tens-of-thousands-*")
        .taking(.leaks),
    customary("fairness", "A task that is always ready, or that computes while a thread is free, does not starve the others.", "fairness blocking caller")
        .brokenAs(.hang_or_crash),
    customary("path-errors", "A bad path gives the error that names its cause, and a zero byte does not cut it short.", "*names-the-fault symlink/refuses-*"),
    customary("windows-paths", "On Windows, a path may have any of the system's forms, any letter case, and over 260 characters.", "windows-path/*-form windows-path/*-characters windows-path/*-case"),
    customary("windows-sharing", "On Windows, an open file can be shared, renamed and deleted, and one that another program holds is left whole.", "sharing"),
    customary("batch-files", "On Windows, the shell does not run an argument of a batch file as a command.", "batch-file"),
    customary("named-errors", "A failure gives the error that names its cause, and not Unexpected or a panic.", "*refuses-long-names *read-only-volume *without-descriptors length open/socket-* open/running-* device/socket-* socket udp/closed-port-* udp/send-to-* dir/names-* delete spawn/names-* seek")
        .taking(.unnamed_errors),
    customary("fifo-open", "Opening a FIFO waits for its other end, as any waiting call does.", "fifo/open-* fifo/create-*"),
    customary("lock-wait", "Taking a file lock waits for it, as any waiting call does.", "lock/*-wait* lock/*-racing-*"),
    customary("unix-connect", "Connecting to a full Unix socket waits for room, as any waiting call does.", "unix/connect-*"),
    customary("shared-handles", "Several tasks can use one handle at the same time.", "*-share-* *spares-another"),
    customary("copied-handles", "Closing a descriptor does not affect a copy of it.", "*close-of-a-copy"),
    customary("high-descriptors", "Calls work on descriptors of any number.", "*descriptors-past-*"),
    customary("await-passes-cancel", "A cancel passes through await to the awaited task, but not to a task that is crashing.", "cancel"),
    customary("wakes-are-exact", "A wake unblocks no more waiters than asked, and a stray one ends no wait.", "futex event"),
    customary("thread-stack", "A task has the stack and floating-point state that a thread has.", "stack frame"),
    customary("foreign-threads", "A thread that the runtime did not start can wait, wake and do I/O.", "foreign"),
    customary("cpu-clock-sleep", "A task can sleep until the process has used some CPU time.", "*process-cpu-clock")
        .splitFrom("cpu-clocks"),
    customary("clock-resolution", "A clock reports the system's resolution.", "clock"),
    customary("locks-by-handle", "A file lock belongs to its handle, so two handles in one process exclude each other.", "lock"),
    customary("posix-files", "Files behave as POSIX describes: positions, appending, the umask and open handles.", "open create file copy stat sync"),
    customary("map-options", "A memory map has the protection that was asked for, and is populated only if told.", "map"),
    customary("posix-directories", "Directories and names behave as POSIX describes, even while they change.", "dir path iterate rename"),
    customary("terminal-hang-up", "When a terminal hangs up, calls on either side of it end.", "terminal/hang-up-*"),
    customary("posix-devices", "Pipes, terminals and devices return what has arrived, as POSIX describes.", "pipe device terminal *what-has-arrived"),
    customary("socket-addresses", "A socket reports its own address or its peer's, and IPv6 sockets also serve IPv4.", "*reports-* tcp6 unix/abstract-*"),
    customary("message-flags", "Each flag of a send or a receive has the effect that the kernel gives it.", "flags"),
    customary("posix-sockets", "Sockets behave as POSIX describes: order, shutdown, boundaries and socket files.", "tcp udp unix"),
    customary("hosts-file", "A lookup knows literals, localhost and the hosts file without a name server.", "lookup/hosts-* lookup/*localhost-* lookup/literal-* lookup/names-*"),
    customary("resolver", "A lookup searches, retries and checks answers as the system's resolver does.", "lookup"),
    customary("resource-usage", "A child's resource usage is reported, and is that child's own.", "child/*resource-usage*"),
    customary("kill-by-force", "Killing a child ends it even if it handles SIGTERM.", "child/kill-is-forcible")
        .splitFrom("child-kill"),
    customary("children", "Waiting and killing affect one child, and never lose it.", "child"),
    customary("progress-file", "The progress file is the one that ZIG_PROGRESS names.", "process"),
    customary("stderr-conventions", "Standard error keeps its position, can be locked twice, and follows NO_COLOR.", "stderr"),
};
