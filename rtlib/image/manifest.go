package image

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"math"
	"slices"
	"time"
)

// A Manifest is all that a restore needs besides the program's own state.
type Manifest struct {
	// Job is a random name, given at the first start and kept across restores.
	Job     string   `json:"job"`
	Program Program  `json:"program"`
	Args    []string `json:"args"`
	// Env is the environment at the first start. It may hold secrets.
	Env []string `json:"-"`

	Limits      Limits    `json:"limits"`
	Usage       Usage     `json:"usage"`
	Checkpoints int       `json:"checkpoints"`
	Started     time.Time `json:"started"`
	Saved       time.Time `json:"saved"`

	Dir   string `json:"dir"`
	Umask int    `json:"umask"`
	Files []File `json:"files"`
	// Printed is set for a job whose standard streams go to logs.
	Printed Printed `json:"printed,omitzero"`
	Stdout  Stdout  `json:"-"`
	// ExitCode is the program's, in the ending of an image.
	ExitCode int `json:"-"`
}

// Printed holds the lengths of the logs of standard output and standard error.
type Printed [2]int64

// Stdout is standard output, if that is a file which is not open for appending.
type Stdout struct {
	Path string
	Size int64
}

// A Program identifies a binary that accbuild built.
type Program struct {
	// Path is where it was first run from, and Copy where it was kept.
	Path      string   `json:"path"`
	Copy      string   `json:"copy"`
	SHA256    string   `json:"sha256"`
	Features  []string `json:"features"`
	Protocol  int      `json:"protocol"`
	CostModel int      `json:"cost_model"`
	Go        string   `json:"go"`
	Platform  string   `json:"platform"`
}

// Limits are the settings that stay with a job. Zero means not set.
type Limits struct {
	Fuel uint64 `json:"fuel,omitempty"`
	// CPU is in thousandths of one core.
	CPU        uint64        `json:"cpu_millicores,omitempty"`
	Mem        uint64        `json:"mem,omitempty"`
	Goroutines uint64        `json:"goroutines,omitempty"`
	Every      time.Duration `json:"every_ns,omitempty"`
}

// Lifted lifts every setting.
var Lifted = Limits{math.MaxUint64, math.MaxUint64, math.MaxUint64, math.MaxUint64, math.MaxInt64}

// Over returns l, with each setting that it lacks taken from base. The largest
// value of a setting's type lifts it.
func (l Limits) Over(base Limits) Limits {
	return Limits{
		Fuel:       Override(l.Fuel, base.Fuel, math.MaxUint64),
		CPU:        Override(l.CPU, base.CPU, math.MaxUint64),
		Mem:        Override(l.Mem, base.Mem, math.MaxUint64),
		Goroutines: Override(l.Goroutines, base.Goroutines, math.MaxUint64),
		Every:      Override(l.Every, base.Every, math.MaxInt64),
	}
}

// Override returns value, or base if that is zero, or zero if it is lifted.
func Override[T comparable](value, base, lifted T) (zero T) {
	if value == lifted {
		return zero
	}
	return cmp.Or(value, base)
}

// Usage counts from the job's first start.
type Usage struct {
	Units      uint64 `json:"units"`
	AllocBytes uint64 `json:"alloc_bytes"`
	PeakLive   uint64 `json:"peak_live_bytes"`
}

// A FileKind says how a File is found again.
type FileKind string

// The kinds of file.
const (
	Inherited FileKind = "inherited" // whatever accrun has as descriptor Source
	Input     FileKind = "input"     // a regular file, open only for reading
	Output    FileKind = "output"    // a regular file, open for writing
	Directory FileKind = "directory"
	Device    FileKind = "device"   // one without state, such as /dev/null
	Unlinked  FileKind = "unlinked" // a regular file with no name left
	Pipe      FileKind = "pipe"     // one that no other process holds
)

// A File is something that the program has open, once or more.
type File struct {
	Kind   FileKind    `json:"kind"`
	Path   string      `json:"path,omitempty"`
	Source int         `json:"source,omitempty"`
	Mode   fs.FileMode `json:"-"`
	Inode  uint64      `json:"-"`
	// Size is the length of a regular file, or the capacity of a pipe.
	Size     int64     `json:"size"`
	Modified time.Time `json:"modified,omitzero"`
	// Checksum is the CRC-32C of the first Size bytes, if Summed.
	Checksum uint32 `json:"-"`
	Summed   bool   `json:"-"`

	Openings []Opening `json:"openings"`
}

// HasContent reports whether the file's bytes are in the image.
func (f *File) HasContent() bool { return f.Kind == Unlinked || f.Kind == Pipe }

// An Opening is an open file description: what one call of open made, and what
// its descriptors share.
type Opening struct {
	Descriptors []int `json:"descriptors"`
	// Flags are names such as "append", since the numbers vary by CPU.
	Flags  []string `json:"flags,omitempty"`
	Offset int64    `json:"offset"`
	Locks  []Lock   `json:"locks,omitempty"`
}

// A Lock is an advisory lock that belongs to an Opening.
type Lock struct {
	// Flock tells a lock made by flock from an open file description lock.
	Flock     bool  `json:"flock"`
	Exclusive bool  `json:"exclusive"`
	Start     int64 `json:"start"`
	// Length is zero for a lock that runs to the end of the file.
	Length int64 `json:"length"`
}

func (m *Manifest) contents() int {
	n := 0
	for i := range m.Files {
		if m.Files[i].HasContent() {
			n++
		}
	}
	return n
}

// validate checks what users of a manifest take for granted.
func (m *Manifest) validate() error {
	if len(m.Args) == 0 {
		return errors.New("it names no program")
	}
	kinds := []FileKind{Inherited, Input, Output, Directory, Device, Unlinked, Pipe}
	taken := make(map[int]bool)
	for _, file := range m.Files {
		if !slices.Contains(kinds, file.Kind) || len(file.Openings) == 0 ||
			file.Size < 0 || file.Kind == Pipe && file.Size > math.MaxInt32 {
			return fmt.Errorf("file %q is malformed", file.Path)
		}
		for _, opening := range file.Openings {
			for _, fd := range opening.Descriptors {
				if fd < 0 || fd >= MaxDescriptor || taken[fd] {
					return fmt.Errorf("descriptor %d is repeated or out of range", fd)
				}
				taken[fd] = true
			}
		}
	}
	return nil
}
