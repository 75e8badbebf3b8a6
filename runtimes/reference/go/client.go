package main

import (
	"bytes"
	"io"
	"net"
)

const digits = "0123456789abcdef"

// A client is one end of a connection. It checks every message that it receives.
type client struct {
	conn            *net.TCPConn
	messages, inbox []byte
	size            int
	serial          uint32
}

func newClient(size, pipeline, index int) *client {
	total := size * pipeline
	return &client{nil, filler(total), make([]byte, total), size, uint32(index) * 0x9e3779b9}
}

// openClient makes a connection that lasts until the process ends.
func openClient(h *harness, server *net.TCPAddr, size, pipeline, index int) *client {
	c := newClient(size, pipeline, index)
	c.connect(h, server)
	h.check(c.conn.SetLinger(0)) // Thousands of sockets in TIME_WAIT would use up the host's ports.
	c.exchange(h)                // Waiting for a reply keeps the server's backlog from filling.
	return c
}

func filler(size int) []byte {
	data := make([]byte, size)
	for i := range data {
		data[i] = byte('a' + i%23)
	}
	return data
}

// Keep-alive probes would cost four more system calls for each connection.
var dialer = net.Dialer{KeepAlive: -1}

func (c *client) connect(h *harness, server *net.TCPAddr) {
	conn, err := dialer.Dial("tcp4", server.String())
	h.check(err)
	c.conn = conn.(*net.TCPConn)
}

// advance stamps each message anew, so that a stale one or another connection's is noticed.
func (c *client) advance() {
	for start := 0; start < len(c.messages); start += c.size {
		c.serial++
		for i := range min(c.size, 8) {
			c.messages[start+i] = digits[c.serial>>(4*i)&15]
		}
	}
}

func (c *client) send(h *harness) {
	_, err := c.conn.Write(c.messages)
	h.check(err)
}

func (c *client) receive(h *harness) {
	_, err := io.ReadFull(c.conn, c.inbox)
	h.check(err)
	if !bytes.Equal(c.inbox, c.messages) {
		h.fail("wrong", "the message that arrived was not the one expected")
	}
}

// exchange returns how many messages were answered.
func (c *client) exchange(h *harness) int {
	c.advance()
	c.send(h)
	c.receive(h)
	return len(c.messages) / c.size
}
