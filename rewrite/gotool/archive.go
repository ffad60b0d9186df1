package gotool

import (
	"bytes"
	"crypto/sha256"
	"debug/elf"
	"encoding/binary"
	"fmt"
	"io"
	"os"
	"regexp"
	"strings"
)

// An object is the compiler's output within an archive, in the layout of cmd/internal/goobj.
type object []byte

const (
	objectMagic = "\x00go120ld"
	symbolSize  = 21

	// The blocks of an object that matter here.
	blockSymbols    = 3
	blockReferences = 7 // follows the last block of defined symbols
	blockDataIndex  = 13
	blockData       = 16
)

func findObject(archive []byte) object {
	if i := bytes.Index(archive, []byte("\n!\n"+objectMagic)); i >= 0 {
		return archive[i+len("\n!\n"):]
	}
	return nil
}

func (o object) uint32(at int) int { return int(binary.LittleEndian.Uint32(o[at:])) }

func (o object) block(n int) int { return o.uint32(len(objectMagic) + 8 + 4 + 4*n) }

// fingerprintOf returns what the linker compares to see that an importer was compiled against an archive.
func fingerprintOf(path string) string {
	archive, _ := os.ReadFile(path) // the linker reports one that cannot be read
	if o := findObject(archive); o != nil {
		return string(o[len(objectMagic):][:8])
	}
	return ""
}

// Retarget copies an archive, and makes the copy import another build of a package of which it uses no symbol.
func Retarget(from, to, oldImport, newImport string) error {
	archive, err := os.ReadFile(from)
	if err != nil {
		return err
	}
	return os.WriteFile(to, bytes.ReplaceAll(archive, []byte(fingerprintOf(oldImport)), []byte(fingerprintOf(newImport))), 0o666)
}

// TrimTypeNames takes every match of suffix out of the names of types and fields that reflection sees.
func TrimTypeNames(path string, suffix *regexp.Regexp) error {
	archive, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	o := findObject(archive)
	if o == nil {
		return fmt.Errorf("%s: not an object file of a supported Go release", path)
	}
	trimmed := false
	for i := range (o.block(blockReferences) - o.block(blockSymbols)) / symbolSize {
		symbol := o.block(blockSymbols) + i*symbolSize
		if !bytes.HasPrefix(o[o.uint32(symbol+4):], []byte("type:.namedata.")) {
			continue
		}
		index := o.block(blockDataIndex) + 4*i
		data := o[o.block(blockData):][o.uint32(index):o.uint32(index+4)]
		// A byte of flags, the length, the name, and perhaps a tag.
		length, n := binary.Uvarint(data[1:])
		if name := data[1+n:][:length]; suffix.Match(name) {
			short := suffix.ReplaceAll(name, nil)
			copy(data[1:], bytes.Join([][]byte{binary.AppendUvarint(nil, uint64(len(short))), short, data[1+n+len(name):]}, nil))
			trimmed = true
		}
	}
	if !trimmed {
		return nil
	}
	return os.WriteFile(path, archive, 0o666)
}

// ContentID returns a name for the contents of a Go executable.
func ContentID(path string) (string, error) {
	if file, err := elf.Open(path); err == nil {
		defer file.Close() //nolint:errcheck // it is only read
		if section := file.Section(".note.go.buildid"); section != nil {
			if note, err := section.Data(); err == nil && bytes.Count(note, []byte("/")) == 3 {
				return strings.Trim(string(note[bytes.LastIndexByte(note, '/')+1:]), "\x00"), nil
			}
		}
	}
	file, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer file.Close() //nolint:errcheck // it is only read
	hash := sha256.New()
	_, err = io.Copy(hash, file)
	return fmt.Sprintf("%x", hash.Sum(nil)), err
}
