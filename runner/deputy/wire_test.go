//go:build linux

package deputy

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"reflect"
	"runtime"
	"strings"
	"syscall"
	"testing"
)

func encode(m *message) []byte {
	var wire bytes.Buffer
	w := bufio.NewWriter(&wire)
	m.write(w)
	_ = w.Flush() // a buffer takes everything
	return wire.Bytes()
}

var sample = &message{kind: systemCall, id: 7, number: -19, args: [6]uint64{1, 2, 3, 4, 5, 1 << 63}, favour: readAhead, amount: 9, epoch: 2, blocks: []block{
	{data: make([]byte, 16), size: 16, holder: inArguments, at: 5},
	{size: 4096, holder: 0, at: 8, comes: resultItems, unit: 12},
}}

func FuzzReadMessage(f *testing.F) {
	f.Add(encode(sample))
	f.Add(encode((&message{kind: hello}).carry([]byte("amd64"))))
	f.Fuzz(func(t *testing.T, wire []byte) {
		m, err := readMessage(bytes.NewReader(wire))
		if err != nil {
			return
		}
		if !bytes.HasPrefix(wire, encode(m)) {
			t.Errorf("%+v is written differently from how it was read", m)
		}
		for i, b := range m.blocks {
			if b.holder >= i || b.holder == inArguments && b.at >= len(m.args) || b.holder >= 0 && b.at+pointerSize > m.blocks[b.holder].size {
				t.Errorf("the address of block %d has no place: %+v", i, m)
			}
		}
	})
}

func TestMessageSurvivesTheWire(t *testing.T) {
	wire := encode(sample)
	if got, err := readMessage(bytes.NewReader(wire)); err != nil || !reflect.DeepEqual(got, sample) {
		t.Errorf("got %+v, %v", got, err)
	}
	for length := range len(wire) {
		if _, err := readMessage(bytes.NewReader(wire[:length])); !errors.Is(err, io.EOF) && !errors.Is(err, io.ErrUnexpectedEOF) {
			t.Errorf("cut to %d bytes: %v", length, err)
		}
	}
}

func TestMessageLimits(t *testing.T) {
	whole := block{size: maxTransfer, holder: inArguments}
	for name, blocks := range map[string][]block{
		"too many bytes":         {whole, whole},
		"too many blocks":        make([]block, maxBlocks+1),
		"more data than room":    {{data: []byte("ab"), size: 1, holder: inArguments}},
		"no such argument":       {{holder: inArguments, at: 6}},
		"holds itself":           {{size: 8}},
		"beyond its holder":      {{size: 8, holder: inArguments}, {at: 1}},
		"unknown kind of answer": {{holder: inArguments, comes: resultItems + 1}},
	} {
		if _, err := readMessage(bytes.NewReader(encode(&message{blocks: blocks}))); !errors.Is(err, errMalformed) {
			t.Errorf("%s: %v", name, err)
		}
	}

	promise := encode(&message{blocks: []block{whole}})
	wireOrder.PutUint32(promise[headerSize:], maxTransfer)
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	_, err := readMessage(bytes.NewReader(promise))
	if runtime.ReadMemStats(&after); err == nil || after.TotalAlloc-before.TotalAlloc > maxTransfer/16 {
		t.Errorf("data that never came took %d bytes, with error %v", after.TotalAlloc-before.TotalAlloc, err)
	}
}

var sampleChild = strings.ReplaceAll("/bin/sh|dir||2|sh||1|A=b|2|0|-1|0|true|false|false|false|false|false|false|true|0|0|9|0|0|0|"+
	"true|1|0|1000|1|true|0|true|false|5|6|1|7|", "|", "\x00")

func TestParseChild(t *testing.T) {
	want := &child{"/bin/sh", []string{"sh", ""}, syscall.ProcAttr{Dir: "dir", Env: []string{"A=b"}, Files: []uintptr{0, ^uintptr(0)}, Sys: &syscall.SysProcAttr{
		Setsid: true, PidFD: new(-1), Pdeathsig: syscall.SIGKILL, Credential: &syscall.Credential{Uid: 5, Gid: 6, Groups: []uint32{7}},
		UidMappings: []syscall.SysProcIDMap{{HostID: 1000, Size: 1}}, GidMappings: []syscall.SysProcIDMap{},
	}}}
	if got, err := parseChild(sampleChild); err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, %v", got, err)
	}
}

func FuzzParseChild(f *testing.F) {
	f.Add(sampleChild)
	f.Fuzz(func(t *testing.T, text string) {
		if _, err := parseChild(text); err != nil {
			return
		}
		for _, other := range []string{text[:len(text)-1], text + "\x00"} {
			if _, err := parseChild(other); err == nil {
				t.Errorf("both %q and %q are accepted", text, other)
			}
		}
	})
}

func TestNoCallIsBothLocalAndForwarded(t *testing.T) {
	for _, number := range local {
		if _, forwarded := rules[number]; forwarded {
			t.Errorf("call %d", number)
		}
	}
}
