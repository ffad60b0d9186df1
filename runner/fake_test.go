package runner_test

import (
	"encoding/binary"
	"fmt"
	"os"
	"slices"
	"sync/atomic"
	"syscall"
	"testing"
	"unsafe"

	"github.com/acc/acc/rtlib/control"
)

// The test binary doubles as a hosted program, for what a real one does not do
// on demand. It appends the rows 1 to 9 to a file, at one unit each, and
// misbehaves once for each of these files that it finds and removes.
const (
	cueRefuseStop = "refuse-stop"
	cueRefuseSave = "refuse-save"
	cueRetry      = "retry"
	cueExitAtStop = "exit-at-stop"
)

const (
	rowsFile   = "rows"
	allRows    = "123456789"
	fakeBlocks = 3*control.Slots + 1
)

func TestMain(m *testing.M) {
	var socket, memory int
	if _, err := fmt.Sscanf(os.Getenv(control.Env), "%d,%d", &socket, &memory); err != nil {
		os.Exit(m.Run())
	}
	f := &fake{socket: os.NewFile(uintptr(socket), "socket")}
	f.memory = must(syscall.Mmap(memory, 0, control.MemorySize, syscall.PROT_READ|syscall.PROT_WRITE, syscall.MAP_SHARED))
	f.meter = (*control.Meter)(unsafe.Pointer(&f.memory[0]))
	f.run()
}

type fake struct {
	socket *os.File
	memory []byte
	meter  *control.Meter
	rows   int // a descriptor
}

func (f *fake) run() {
	if f.meter.Restore == 1 {
		f.restore()
	} else {
		f.rows = must(syscall.Open(rowsFile, syscall.O_WRONLY|syscall.O_CREAT|syscall.O_APPEND, 0o666))
	}
	for f.meter.Units < uint64(len(allRows)) {
		must(syscall.Write(f.rows, []byte{allRows[f.meter.Units]}))
		for atomic.AddUint64(&f.meter.Units, 1); f.pastPause(); {
			f.send(control.Reached, 0, "")
			f.serveUntilResumed()
		}
	}
}

func (f *fake) pastPause() bool {
	at := atomic.LoadUint64(&f.meter.PauseAt)
	return at != 0 && f.meter.Units > at
}

func (f *fake) serveUntilResumed() {
	for {
		switch f.receive().Kind {
		case control.Stop:
			f.stop()
		case control.Save:
			f.save()
		case control.Resume:
			return
		}
	}
}

func (f *fake) stop() {
	switch {
	case cued(cueExitAtStop):
		os.Exit(7)
	case cued(cueRefuseStop):
		f.send(control.Refused, 0, "main.spin: in C")
		return
	}
	reserved := ""
	for _, entry := range must(os.ReadDir("/proc/self/fd")) {
		if !slices.Contains([]string{"0", "1", "2", fmt.Sprint(f.rows)}, entry.Name()) {
			reserved += entry.Name() + ","
		}
	}
	f.send(control.Stopped, 0, reserved)
}

// block is different for each n, and holds the one thing that the fake saves.
func (f *fake) block(n int) []byte {
	return slices.Repeat(binary.BigEndian.AppendUint16([]byte{byte(f.rows)}, uint16(n)), 1+n*n*n)
}

func (f *fake) save() {
	for n := range fakeBlocks + control.Slots {
		if n >= control.Slots {
			f.receive()
		}
		if n < fakeBlocks {
			f.send(control.Block, copy(control.Slot(f.memory, n), f.block(n)), "")
		}
	}
	if cued(cueRefuseSave) {
		f.send(control.Refused, 0, "main.handle: memory owned by C")
	} else {
		f.send(control.Saved, 0, `{"goroutines":1}`)
	}
}

func (f *fake) restore() {
	for n := range fakeBlocks {
		block := control.Slot(f.memory, n)[:f.receive().Number]
		if f.rows = int(block[0]); !slices.Equal(block, f.block(n)) {
			panic("wrong state")
		}
		if n == 2 && cued(cueRetry) {
			f.send(control.Retry, 0, "")
			os.Exit(1)
		}
		f.send(control.Ack, 0, "")
	}
	f.receive()
	f.send(control.Restored, 0, "")
}

func (f *fake) send(kind control.Kind, number int, text string) {
	must(0, control.Message{Kind: kind, Number: uint32(number), Text: text}.Write(f.socket))
}

func (f *fake) receive() control.Message { return must(control.Read(f.socket)) }

func cued(cue string) bool { return os.Remove(cue) == nil }

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}
