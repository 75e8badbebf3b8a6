// Command iobench-go runs iobench's scenarios on goroutines, as a yardstick. It speaks the protocol
// of docs/adding-a-scenario.md#the-worker-protocol, and docs/scenarios.md#go-and-tokio says
// where it differs from the Zig worker.
package main

import (
	"runtime"
	"sync"
	"time"
)

// A slice does at least ops operations, and returns how many.
type slice func(ops int) int

// Each of these sets a scenario up. What it starts lives until the process ends.
var steady = map[string]func(*harness) slice{
	"pingpong":     pingpong,
	"spawn":        spawn,
	"mutex":        mutex,
	"fan-in":       fanIn,
	"fan-out":      fanOut,
	"echo":         echo,
	"echo-latency": echo,
	"stream":       stream,
	"churn":        churn,
	"file-calls":   fileCalls,
}

var cold = map[string]func(*harness) result{
	"idle":  idle,
	"sleep": sleep,
	"stall": stall,
}

func main() {
	h := connect()
	runtime.GOMAXPROCS(h.option("threads", 1))
	h.send("runtime", fields{"backend": "epoll", "threads": runtime.GOMAXPROCS(0)})

	if run, ok := cold[h.scenario]; ok {
		h.report(h.started.at, run(h))
		for h.nextSlice() > 0 {
		}
	} else if setUp, ok := steady[h.scenario]; ok {
		run := setUp(h)
		h.send("ready", fields{})
		for ops := h.nextSlice(); ops > 0; ops = h.nextSlice() {
			start := time.Now()
			done := run(ops)
			h.report(start, result{done, takeReading(), h.metrics})
		}
		h.checkAtEnd()
	} else {
		h.fail("unsupported", "this worker has no scenario %q", h.scenario)
	}
	h.send("end", fields{})
}

// shareOf is what each of several tasks must do, for at least ops in all.
func shareOf(ops, tasks int) int {
	return (ops + tasks - 1) / tasks
}

// inShares calls work in several goroutines, waits for them, and returns the sum of their shares.
func inShares(tasks, ops int, work func(index, share int)) int {
	share := shareOf(ops, tasks)
	var group sync.WaitGroup
	group.Add(tasks)
	for i := range tasks {
		go func() {
			defer group.Done()
			work(i, share)
		}()
	}
	group.Wait()
	return share * tasks
}
