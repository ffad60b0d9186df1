package spool

import (
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/acc/acc/runner/queue"
)

// PlaceJournals returns how the paths of a batch's journals begin, or "" to keep
// them with the images. A job in a shared folder may go on with another home,
// which must then be able to take back what it has done to its files.
func PlaceJournals(dir queue.Text, shared []string) (prefix queue.Text) {
	path, err := filepath.EvalSymlinks(string(dir))
	for ; err == nil && queue.Within(shared, path); path = filepath.Dir(path) {
		if unix.Faccessat(unix.AT_FDCWD, path, unix.W_OK, unix.AT_EACCESS) == nil { // the outermost is the least in the job's way
			prefix = queue.Text(filepath.Join(path, ".accrun-journal-"+rand.Text()+"-"))
		}
		if path == "/" {
			break
		}
	}
	return prefix
}

// Journal returns the path of a job's journal, or "" if that is kept with its image.
func Journal(setting queue.Setting, id queue.ID) string {
	if setting.Journals == "" {
		return ""
	}
	return fmt.Sprint(setting.Journals, id)
}

// RemoveJournals removes those that a batch's jobs have left. This host may not have their folder.
func RemoveJournals(prefix queue.Text) (err error) {
	dir, start := filepath.Split(string(prefix))
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		if strings.HasPrefix(entry.Name(), start) {
			err = errors.Join(err, os.RemoveAll(filepath.Join(dir, entry.Name())))
		}
	}
	return err
}
