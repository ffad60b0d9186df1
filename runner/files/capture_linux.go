package files

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/acc/acc/rtlib/image"
)

// A Program is a stopped process.
type Program interface {
	Pid() int
	// Explain names the value that holds a descriptor, if one does.
	Explain(fd int) (string, error)
}

// A Snapshot is the state of a program's files at a checkpoint.
type Snapshot struct {
	Dir   string
	Umask int
	Files []image.File

	// Our own openings, so that the program's offsets stay as they are.
	contents []*os.File
	outputs  []output
}

type output struct {
	path  string
	file  *os.File
	index int // in Files
}

// Capture examines a program's descriptors, apart from the reserved ones. Given
// are the files that its host handed it. The program is not disturbed.
// The caller must Sum the snapshot, and Close it.
func Capture(program Program, reserved []int, given map[int]*os.File) (_ *Snapshot, err error) {
	s := new(Snapshot)
	defer func() {
		if err != nil {
			s.Close()
		}
	}()
	pid := program.Pid()
	if err := checkChildless(pid); err != nil {
		return nil, err
	}
	if s.Dir, err = workingDirectory(pid); err != nil {
		return nil, err
	}
	if s.Umask, err = umask(pid); err != nil {
		return nil, err
	}
	groups, err := groupDescriptors(program, reserved, given)
	if err != nil {
		return nil, err
	}
	for _, group := range groups {
		if err := s.add(group); err != nil {
			return nil, refusal(program, group.descriptors[0], err)
		}
	}
	return s, nil
}

// WriteContents stores the files that cannot be reopened by name. The program
// must still be stopped.
func (s *Snapshot) WriteContents(w *image.Writer) error {
	for _, content := range s.contents {
		if err := w.WriteContent(content); err != nil {
			return err
		}
	}
	return nil
}

// Sync puts on disk what the program has written, since the image counts on it.
func (s *Snapshot) Sync() error {
	dirs := make(map[string]bool)
	for _, output := range s.outputs {
		if err := unix.Fsync(int(output.file.Fd())); err != nil && err != unix.EINVAL {
			return fmt.Errorf("writing %s: %w", output.path, err)
		}
		dirs[filepath.Dir(output.path)] = true
	}
	for dir := range dirs {
		_ = syncPath(dir) // the program may write where it cannot list
	}
	return nil
}

// Close releases the snapshot's own descriptors.
func (s *Snapshot) Close() {
	closeAll(s.contents...)
	for _, output := range s.outputs {
		closeAll(output.file)
	}
}

// A group is the descriptors of one file.
type group struct {
	descriptors []*descriptor
	// source is the host's descriptor that they stand for, or ownFile.
	source int
}

const ownFile = -1

func groupDescriptors(program Program, reserved []int, given map[int]*os.File) ([]*group, error) {
	hosts := make(map[int]*descriptor)
	for source, file := range given {
		d, err := readDescriptor(os.Getpid(), int(file.Fd()))
		if err != nil {
			return nil, err
		}
		hosts[source] = d
	}
	fds, err := listDescriptors(program.Pid())
	if err != nil {
		return nil, err
	}
	type key struct {
		identity
		source int
	}
	var groups []*group
	index := make(map[key]*group)
	for _, fd := range fds {
		if slices.Contains(reserved, fd) {
			continue
		}
		d, err := readDescriptor(program.Pid(), fd)
		if err != nil {
			return nil, err
		}
		source := findSource(d, hosts)
		// Beyond the standard streams, a descriptor that merely leaked into the
		// program is the host's business. One that it uses is its own.
		if source > 2 {
			if holder, err := program.Explain(fd); err != nil {
				return nil, err
			} else if holder != "" {
				source = ownFile
			}
		}
		k := key{d.identity(), source}
		if index[k] == nil {
			index[k] = &group{source: source}
			groups = append(groups, index[k])
		}
		index[k].descriptors = append(index[k].descriptors, d)
	}
	return groups, nil
}

// findSource returns which of the host's descriptors d stands for, or ownFile.
func findSource(d *descriptor, hosts map[int]*descriptor) int {
	// On a terminal the three streams are one, so a copy is taken for the likeliest.
	streams := []int{1, 2, 0}
	if !d.writes() {
		streams = []int{0}
	}
	for _, source := range slices.Concat([]int{d.fd}, streams, slices.Sorted(maps.Keys(hosts))) {
		if host := hosts[source]; host != nil {
			if how := compare(d, host); how == shared || how == alike && (source == d.fd || !isStatelessDevice(d)) {
				return source
			}
		}
	}
	// Opening /dev/stdout makes a new description of the same pipe or terminal.
	if d.info.Mode()&(fs.ModeNamedPipe|fs.ModeCharDevice) != 0 && !isStatelessDevice(d) {
		for _, source := range streams {
			if host := hosts[source]; host != nil && host.identity() == d.identity() {
				return source
			}
		}
	}
	return ownFile
}

func (s *Snapshot) add(g *group) (err error) {
	d := g.descriptors[0]
	if g.source != ownFile {
		s.Files = append(s.Files, inherited(g))
		return nil
	}
	file := describe(d)
	if file.Kind, err = classify(g.descriptors); err != nil {
		return err
	}
	if file.Openings, err = openings(g.descriptors); err != nil {
		return err
	}
	switch file.Kind {
	case image.Input:
		err = sumInput(&file, d)
	case image.Output:
		err = s.addOutput(&file, d)
	case image.Unlinked:
		err = s.addUnlinked(&file, d)
	case image.Pipe:
		err = s.addPipe(&file, g.descriptors)
	}
	s.Files = append(s.Files, file)
	return err
}

func describe(d *descriptor) image.File {
	return image.File{Path: d.target, Mode: d.info.Mode(), Inode: d.stat().Ino, Size: d.info.Size(), Modified: d.info.ModTime()}
}

func inherited(g *group) image.File {
	var file image.File
	var opening image.Opening
	// The same command line gives a restore the same input, but from its start.
	if d := g.descriptors[0]; g.source == 0 && d.offset > 0 && d.info.Mode().IsRegular() && d.named() {
		file, opening.Offset = describe(d), d.offset
		_ = sumInput(&file, d) // if it is not ours to open, its size and time will do
	}
	for _, d := range g.descriptors {
		opening.Descriptors = append(opening.Descriptors, d.fd)
	}
	file.Kind, file.Source, file.Openings = image.Inherited, g.source, []image.Opening{opening}
	return file
}

func (s *Snapshot) addOutput(file *image.File, d *descriptor) error {
	ours, err := open(d.link(), unix.O_RDONLY)
	if err != nil {
		return err
	}
	s.outputs = append(s.outputs, output{file.Path, ours, len(s.Files)})
	return nil
}

func (s *Snapshot) addUnlinked(file *image.File, d *descriptor) error {
	ours, err := open(d.link(), unix.O_RDONLY)
	if err != nil {
		return err
	}
	file.Path = strings.TrimSuffix(file.Path, deletedSuffix)
	s.contents = append(s.contents, ours)
	return nil
}

// openings sorts the descriptors of one file by open file description.
func openings(descriptors []*descriptor) ([]image.Opening, error) {
	var list []image.Opening
	var firsts []*descriptor
next:
	for _, d := range descriptors {
		for i, first := range firsts {
			switch how := compare(first, d); {
			case how == shared:
				list[i].Descriptors = append(list[i].Descriptors, d.fd)
				continue next
			case how == alike && offsetMatters(d):
				return nil, unsavablef("a file open twice at one offset, on a system that forbids kcmp (%s)", d.target)
			}
		}
		firsts = append(firsts, d)
		list = append(list, image.Opening{Descriptors: []int{d.fd}, Flags: flagNames(d.flags), Offset: d.offset, Locks: d.locks})
	}
	return list, nil
}

func offsetMatters(d *descriptor) bool {
	return (d.info.Mode().IsRegular() || d.info.IsDir()) && (d.reads() || d.flags&unix.O_APPEND == 0)
}

// refusal names the value that stands in the way.
func refusal(program Program, d *descriptor, why error) error {
	holder, err := program.Explain(d.fd)
	if err != nil {
		return err
	}
	if holder == "" {
		holder = fmt.Sprint("descriptor ", d.fd)
	}
	if _, ok := errors.AsType[unsavable](why); ok {
		return fmt.Errorf("%s: %w", holder, why)
	}
	return fmt.Errorf("%s: reading %s: %w", holder, d.target, why)
}

func syncPath(path string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	return errors.Join(file.Sync(), file.Close())
}

// closeAll is for files whose closing can lose nothing.
func closeAll(files ...*os.File) {
	for _, file := range files {
		_ = file.Close()
	}
}
