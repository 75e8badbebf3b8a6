package main

import (
	"io"
	"net"
	"sync/atomic"
	"syscall"
	"time"
)

func stream(h *harness) slice {
	size := h.param("bytes")
	listener, address := listen(h)
	defer listener.Close()
	var ends []*client // Each sender is followed by its receiver.
	for i := range h.param("connections") {
		sender, receiver := newClient(size, 1, i), newClient(size, 1, i)
		sender.connect(h, address)
		h.check(sender.conn.SetLinger(0))
		var err error
		receiver.conn, err = listener.AcceptTCP()
		h.check(err)
		ends = append(ends, sender, receiver)
	}
	return func(ops int) int {
		blocks := inShares(len(ends), 2*ops, func(i, share int) {
			for range share {
				ends[i].advance()
				if i%2 == 0 {
					ends[i].send(h)
				} else {
					ends[i].receive(h)
				}
			}
		}) / 2
		h.metrics = []metric{{"bytes", int64(blocks * size)}}
		return blocks
	}
}

func churn(h *harness) slice {
	server := startServer(h, answerOnce)
	clients := make([]*client, h.param("clients"))
	for i := range clients {
		clients[i] = newClient(shortMessageBytes, 1, i)
	}
	return func(ops int) int {
		return inShares(len(clients), ops, func(i, share int) {
			c := clients[i]
			for range share {
				c.connect(h, server)
				c.exchange(h)
				if _, err := c.conn.Read(c.inbox); err != io.EOF {
					h.fail("wrong", "the connection did not end after the reply")
				}
				c.send(h) // The kernel answers with a reset, so that no socket stays in TIME_WAIT.
				h.check(c.conn.Close())
			}
		})
	}
}

func answerOnce(conn *net.TCPConn) {
	defer conn.Close()
	var message [shortMessageBytes]byte
	if _, err := io.ReadFull(conn, message[:]); err == nil {
		_, _ = conn.Write(message[:])
	}
}

const (
	stallClients = 8
	stallPeriod  = 2 * time.Millisecond
)

func stall(h *harness) result {
	server := startServer(h, echoing(shortMessageBytes, 1))
	var clients [2 * stallClients]*client // Half of the tasks only sleep.
	for i := range stallClients {
		clients[i] = openClient(h, server, shortMessageBytes, 1, i)
	}
	var ticks, timerDelay, replyDelay atomic.Int64
	tick := func(c *client) {
		due := time.Now().Add(stallPeriod)
		time.Sleep(stallPeriod)
		late := time.Since(due)
		if late < 0 {
			h.fail("wrong", "a sleep ended %d ns early", -late)
		}
		raise(&timerDelay, int64(late))
		if c != nil {
			c.exchange(h)
			raise(&replyDelay, int64(time.Since(due)))
		}
		ticks.Add(1)
	}
	var over atomic.Bool
	inShares(len(clients), len(clients), func(i, _ int) {
		for done := 1; done <= 3 || !over.Load(); done++ {
			tick(clients[i])
			if i == 0 && done == 3 {
				keepThread(time.Duration(h.param("length")), h.arguments["cause"] == "syscall")
				over.Store(true)
			}
		}
	})
	return result{int(ticks.Load()), takeReading(), []metric{
		{"timer_delay_ns", timerDelay.Load()},
		{"reply_delay_ns", replyDelay.Load()},
	}}
}

func keepThread(length time.Duration, inSyscall bool) {
	end := time.Now().Add(length)
	for left := length; left > 0; left = time.Until(end) {
		if inSyscall {
			timeout := syscall.NsecToTimespec(int64(left))
			_ = syscall.Nanosleep(&timeout, nil) // After a signal, the loop sleeps for the rest.
		}
	}
}
