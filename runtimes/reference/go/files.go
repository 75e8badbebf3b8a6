package main

import (
	"bytes"
	"encoding/binary"
	"os"
	"strconv"
	"strings"
	"syscall"
)

const blockBytes = 4096

// fileCalls has the files of the Zig scenario: a small one for each digit, and one of as many blocks.
func fileCalls(h *harness) slice {
	h.check(syscall.Fchdir(h.option("folder", -1)))
	data := filler(len(digits) * blockBytes)
	block := func(i int) []byte { return data[i*blockBytes:][:blockBytes] }
	small := func(i int) []byte { return block(i)[:1000+i] }
	name := func(i int) string { return digits[i : i+1] }

	file, err := os.Create("0")
	h.check(err)
	_, err = file.Write(data)
	h.check(err)
	h.check(os.Mkdir("small", 0o777))
	h.check(os.Chdir("small"))
	for i := range len(digits) {
		h.check(os.WriteFile(name(i), small(i), 0o666))
	}
	call := h.arguments["call"]
	if call == "rename" || call == "list" {
		h.check(os.Chdir(".."))
	}
	pipeOut, pipeIn, err := os.Pipe()
	h.check(err)

	buffer := make([]byte, blockBytes)
	serial := 0
	holdsBlock := func(i int) bool {
		_, err := file.ReadAt(buffer, int64(i*blockBytes))
		return err == nil && bytes.Equal(buffer, block(i))
	}
	// Each returns whether the answer was right.
	callOnce := map[string]func(i int) bool{
		"open": func(i int) bool {
			opened, err := os.Open(name(i))
			return err == nil && opened.Close() == nil
		},
		"stat": func(i int) bool {
			info, err := os.Stat(name(i))
			return err == nil && int(info.Size()) == len(small(i))
		},
		"read-file": func(i int) bool {
			contents, err := os.ReadFile(name(i))
			return err == nil && bytes.Equal(contents, small(i))
		},
		"pread": holdsBlock,
		"pwrite": func(i int) bool {
			binary.NativeEndian.PutUint64(block(i), uint64(serial))
			_, err := file.WriteAt(block(i), int64(i*blockBytes))
			return err == nil
		},
		"rename": func(int) bool {
			return os.Rename(strconv.Itoa(serial), strconv.Itoa(serial+1)) == nil
		},
		"list": func(int) bool {
			dir, err := os.Open("small")
			h.check(err)
			defer dir.Close()
			names, err := dir.Readdirnames(-1)
			sum := 0
			for _, each := range names {
				sum += 1 << strings.Index(digits, each)
			}
			return err == nil && sum == 1<<len(digits)-1
		},
		"pipe": func(i int) bool {
			message := block(i)[:shortMessageBytes]
			_, err := pipeIn.Write(message)
			h.check(err)
			length, err := pipeOut.Read(buffer)
			return err == nil && bytes.Equal(buffer[:length], message)
		},
	}[call]

	h.checkAtEnd = func() {
		for i := range len(digits) {
			if !holdsBlock(i) {
				h.fail("wrong", "%s did not have its effect", call)
			}
		}
	}
	return func(ops int) int {
		for range ops {
			if !callOnce(serial % len(digits)) {
				h.fail("wrong", "%s gave a wrong answer", call)
			}
			serial++
		}
		return ops
	}
}
