package main

import (
	"context"
	"io"
	"net"
)

const shortMessageBytes = 64

func echo(h *harness) slice {
	size, pipeline := h.param("bytes"), h.paramOr("pipeline", 1)
	server := startServer(h, echoing(size, pipeline))
	if h.arguments["client"] == "inside" {
		return insideClient(h, server, h.param("connections"), size, pipeline)
	}
	return outsideClient(h, server)
}

func idle(h *harness) result {
	run := outsideClient(h, startServer(h, echoing(shortMessageBytes, 1)))
	ended := takeReading()
	run(1)
	return result{ops: h.param("connections"), ended: ended}
}

func listen(h *harness) (*net.TCPListener, *net.TCPAddr) {
	config := net.ListenConfig{KeepAlive: dialer.KeepAlive}
	listener, err := config.Listen(context.Background(), "tcp4", "127.0.0.1:0")
	h.check(err)
	return listener.(*net.TCPListener), listener.Addr().(*net.TCPAddr)
}

// startServer calls converse for each connection. That ends quietly on an error, since a client
// notices by itself if its connection ends too soon.
func startServer(h *harness, converse func(*net.TCPConn)) *net.TCPAddr {
	listener, address := listen(h)
	go func() {
		for {
			conn, err := listener.AcceptTCP()
			h.check(err)
			go converse(conn)
		}
	}()
	return address
}

func echoing(size, pipeline int) func(*net.TCPConn) {
	return func(conn *net.TCPConn) {
		defer conn.Close()
		messages := make([]byte, size*pipeline)
		for {
			for i := range pipeline {
				if _, err := io.ReadFull(conn, messages[i*size:][:size]); err != nil {
					return
				}
			}
			if _, err := conn.Write(messages); err != nil {
				return
			}
		}
	}
}

// outsideClient has the harness start its client. A byte on the control connection starts each
// slice, and one from the client ends it. A client that fails tells the harness itself.
func outsideClient(h *harness, server *net.TCPAddr) slice {
	listener, address := listen(h)
	defer listener.Close()
	h.send("listening", fields{"port": server.Port, "control_port": address.Port})
	control, err := listener.Accept()
	h.check(err)
	signal := make([]byte, 1)
	_, _ = control.Read(signal)
	return func(ops int) int {
		_, _ = control.Write(signal)
		_, _ = control.Read(signal)
		return ops
	}
}

func insideClient(h *harness, server *net.TCPAddr, connections, size, pipeline int) slice {
	shares := make([]chan int, connections)
	answered := make(chan int, connections)
	for i := range shares {
		c := openClient(h, server, size, pipeline, i)
		shares[i] = make(chan int, 1)
		go func() {
			for share := range shares[i] {
				replies := 0
				for replies < share {
					replies += c.exchange(h)
				}
				answered <- replies
			}
		}()
	}
	return func(ops int) (done int) {
		for _, each := range shares {
			each <- shareOf(ops, connections)
		}
		for range shares {
			done += <-answered
		}
		return done
	}
}
