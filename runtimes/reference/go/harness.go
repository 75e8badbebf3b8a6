package main

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"time"
)

// A harness is the worker's end of the protocol.
type harness struct {
	scenario  string
	arguments map[string]string
	commands  *bufio.Scanner
	replies   *json.Encoder
	started   reading
	failing   sync.Mutex

	// A steady scenario may set these: the figures of its last slice, and a check that is not timed.
	metrics    []metric
	checkAtEnd func()
}

type fields map[string]any

type metric struct {
	Name  string `json:"name"`
	Value int64  `json:"value"`
}

type result struct {
	ops     int
	ended   reading
	metrics []metric
}

// A reading is the clocks at one moment.
type reading struct {
	at    time.Time
	usage syscall.Rusage
}

func takeReading() reading {
	r := reading{at: time.Now()}
	if err := syscall.Getrusage(syscall.RUSAGE_SELF, &r.usage); err != nil {
		panic(err)
	}
	return r
}

func connect() *harness {
	h := &harness{arguments: map[string]string{}, started: takeReading(), checkAtEnd: func() {}}
	for _, word := range os.Args[1:] {
		if key, value, ok := strings.Cut(word, "="); ok {
			h.arguments[key] = value
		} else {
			h.scenario = word // It follows the verb, which is always "run".
		}
	}
	h.commands = bufio.NewScanner(os.NewFile(uintptr(h.option("commands", 0)), "commands"))
	h.replies = json.NewEncoder(os.NewFile(uintptr(h.option("replies", 1)), "replies"))
	return h
}

func (h *harness) option(name string, otherwise int) int {
	return h.paramOr("--"+name, otherwise)
}

// paramOr is for a parameter that the harness may leave out.
func (h *harness) paramOr(name string, otherwise int) int {
	if number, err := strconv.Atoi(h.arguments[name]); err == nil {
		return number
	}
	return otherwise
}

func (h *harness) param(name string) int {
	number, err := strconv.Atoi(h.arguments[name])
	if err != nil {
		h.fail("crash", "the parameter %s is missing, or no whole number", name)
	}
	return number
}

// nextSlice waits for a command. It returns 0 once the harness has closed its end.
func (h *harness) nextSlice() int {
	if !h.commands.Scan() {
		return 0
	}
	ops, err := strconv.Atoi(strings.TrimPrefix(h.commands.Text(), "slice "))
	if err != nil {
		h.fail("crash", "bad command %q", h.commands.Text())
	}
	return ops
}

func (h *harness) send(event string, reply fields) {
	reply["event"] = event
	if h.replies.Encode(reply) != nil {
		os.Exit(1) // Nobody is left to tell.
	}
}

func (h *harness) report(start time.Time, r result) {
	h.send("result", fields{
		"ops":           r.ops,
		"wall_ns":       r.ended.at.Sub(start).Nanoseconds(),
		"user_cpu_ns":   r.ended.usage.Utime.Nano() - h.started.usage.Utime.Nano(),
		"system_cpu_ns": r.ended.usage.Stime.Nano() - h.started.usage.Stime.Nano(),
		"metrics":       append([]metric{}, r.metrics...),
	})
}

// fail reports the first failure of any goroutine, and does not return.
func (h *harness) fail(outcome, format string, args ...any) {
	h.failing.Lock()
	h.send("failed", fields{"outcome": outcome, "message": fmt.Sprintf(format, args...)})
	os.Exit(1)
}

func (h *harness) check(err error) {
	if err == nil {
		return
	}
	for _, exhausted := range []error{syscall.EMFILE, syscall.ENFILE, syscall.ENOMEM, syscall.ENOBUFS} {
		if errors.Is(err, exhausted) {
			h.fail("limit", "%v", err)
		}
	}
	h.fail("crash", "%v", err)
}
