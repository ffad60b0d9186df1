package translate

import (
	"bytes"
	"encoding/binary"
	"errors"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/acc/acc/rtlib/control"
)

// The moves themselves are tested in package cmd. Any Go executable will do here.
func build(t *testing.T, flags ...string) []byte {
	dir := t.TempDir()
	source, binary := filepath.Join(dir, "main.go"), filepath.Join(dir, "program")
	if err := os.WriteFile(source, []byte(`package main; func main() { println("a constant to look for") }`), 0o666); err != nil {
		t.Fatal(err)
	}
	command := exec.CommandContext(t.Context(), "go", append(append([]string{"build", "-o", binary}, flags...), source)...)
	command.Env = append(os.Environ(), "GOOS=linux")
	if output, err := command.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	content, err := os.ReadFile(binary)
	if err != nil {
		t.Fatal(err)
	}
	return content
}

func TestAnExecutableTranslatesToItself(t *testing.T) {
	program := bytes.NewReader(build(t))
	translation, err := Between(program, program, nil)
	if err != nil {
		t.Fatal(err)
	}
	var header control.TranslationHeader
	rest := bytes.NewReader(translation)
	if err := binary.Read(rest, binary.LittleEndian, &header); err != nil {
		t.Fatal(err)
	}
	spans := make([]control.Span, header.Spans)
	if err := binary.Read(rest, binary.LittleEndian, spans); err != nil {
		t.Fatal(err)
	}
	data := translation[uint64(len(translation))-header.Data:]
	held := func(from, size uint32) []byte { return data[uint64(from)-header.DataOffset:][:size] }
	text := translation[uint64(len(translation))-header.Data-header.Text:]
	end, hasConstant := uint32(0), false
	for _, s := range spans {
		refusedAnywhere := bytes.HasPrefix(text[s.Note:], []byte("a runtime.Frames is in use"))
		if s.From < end || s.Kind == control.Differs && !refusedAnywhere {
			t.Fatalf("%+v overlaps the span before it, or differs from itself", s)
		}
		end = s.From + s.Size
		if inData := uint64(s.From) >= header.DataOffset && uint64(end) <= header.DataOffset+header.Data; s.Kind == control.Same && inData {
			hasConstant = hasConstant || bytes.Contains(held(s.From, s.Size), []byte("a constant to look for"))
			if !bytes.Equal(held(s.From, s.Size), held(s.To, s.Size)) {
				t.Fatalf("%+v leads to other bytes", s)
			}
		} else if s.Kind == control.Same && s.From != s.To {
			t.Fatalf("%+v has moved", s)
		}
	}
	if !hasConstant || header.NewPackages != 0 {
		t.Errorf("a span holds the whole constant: %t; bytes of new packages: %d", hasConstant, header.NewPackages)
	}
}

func TestUnfitExecutables(t *testing.T) {
	if err := Check(bytes.NewReader(build(t, "-ldflags=-s"))); !errors.Is(err, ErrStripped) {
		t.Errorf("a stripped executable gives %v", err)
	}
	if Check(strings.NewReader("#!/bin/sh\n")) == nil {
		t.Error("a script passes")
	}
	// Damage may pass unnoticed, but must cause neither a panic nor a hang.
	good, random := build(t, "-ldflags=-w"), rand.New(rand.NewPCG(1, 2))
	for range 20 {
		damaged := bytes.Clone(good)
		for range 2000 {
			damaged[len(good)/3+random.IntN(len(good)*3/5)] = byte(random.Uint32())
		}
		if translation, err := Between(bytes.NewReader(damaged), bytes.NewReader(good), nil); err == nil && len(translation) == 0 {
			t.Fatal("there is neither a translation nor an error")
		}
	}
}
