package files

import (
	"errors"
	"hash/crc32"
	"io"
	"os"

	"golang.org/x/sys/unix"

	"github.com/acc/acc/rtlib/image"
)

// smallFile is the most that is read just to see whether it has changed.
// Beyond it, the same size and time are taken as proof.
const smallFile = 16 << 20

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

func sumInput(file *image.File, d *descriptor) error {
	if file.Size > smallFile || d.flags&unix.O_PATH != 0 {
		return nil
	}
	ours, err := open(d.link(), unix.O_RDONLY)
	if err != nil {
		return err
	}
	defer closeAll(ours)
	file.Checksum, err = checksum(ours, file.Size)
	file.Summed = err == nil
	return err
}

func checksum(file *os.File, size int64) (uint32, error) { return extendSum(0, file, 0, size) }

// extendSum carries a CRC-32C on over a range of a file, or as much of that as there is.
func extendSum(sum uint32, file *os.File, from, to int64) (uint32, error) {
	buffer := make([]byte, min(max(to-from, 0), 256<<10))
	for from < to {
		n, err := file.ReadAt(buffer[:min(to-from, int64(len(buffer)))], from)
		sum, from = crc32.Update(sum, castagnoli, buffer[:n]), from+int64(n)
		if errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return 0, err
		}
	}
	return sum, nil
}

// unchanged reports whether the file at path begins with the bytes that it held
// at the checkpoint. Only an output may have more.
func unchanged(saved *image.File, path string) (bool, error) {
	info, err := os.Stat(path)
	if err != nil {
		return false, err
	}
	untouched := info.Size() == saved.Size && info.ModTime().Equal(saved.Modified)
	switch {
	case info.Size() < saved.Size, info.Size() > saved.Size && saved.Kind != image.Output:
		return false, nil
	case !saved.Summed, untouched && saved.Size > smallFile:
		return untouched, nil
	}
	file, err := open(path, unix.O_RDONLY)
	if err != nil {
		return false, err
	}
	defer closeAll(file)
	sum, err := checksum(file, saved.Size)
	return sum == saved.Checksum, err
}
