package cluster

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/http"

	"github.com/acc/acc/runner/queue"
)

// A File names something in a user's spool: a job's image or one of its logs, or a program.
type File struct {
	Job queue.ID `json:"job,omitempty"`
	// Log names a stream, to be read from Offset. Without it, the image is meant.
	Log     string         `json:"log,omitempty"`
	Offset  int64          `json:"offset,omitempty"`
	Program *queue.Program `json:"program,omitempty"`
}

// filesPath is plain HTTP, since Connect's JSON would carry the bytes as base64.
const filesPath = "/files"

// HandleFiles lets members download this host's files. Call it before Serve.
func (n *Net) HandleFiles(send func(Caller, File, io.Writer) error) {
	const mostRequest = 1 << 16
	n.mux.HandleFunc("POST "+filesPath, func(w http.ResponseWriter, r *http.Request) {
		var file File
		out := &firstWrite{Writer: w}
		err := json.NewDecoder(io.LimitReader(r.Body, mostRequest)).Decode(&file)
		if err == nil {
			err = send(r.Context().Value(callerKey{}).(Caller), file, out)
		}
		if err != nil && out.done {
			panic(http.ErrAbortHandler) // so that half a file cannot pass for the whole
		} else if err != nil {
			http.Error(w, err.Error(), http.StatusConflict)
		}
	})
}

type firstWrite struct {
	io.Writer
	done bool
}

func (w *firstWrite) Write(p []byte) (int, error) {
	w.done = true
	return w.Writer.Write(p)
}

// Download lets use read a user's file on another host.
func (n *Net) Download(ctx context.Context, host queue.Host, user queue.User, file File, use func(io.Reader) error) error {
	body, err := json.Marshal(file)
	if err != nil {
		return err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, "https://accrun"+filesPath, bytes.NewReader(body))
	if err != nil {
		return err
	}
	setUser(request.Header, user)
	response, err := n.link(host).files.Do(request)
	if err != nil {
		return fromWire(host, err)
	}
	defer func() { _ = response.Body.Close() }()
	if response.StatusCode != http.StatusOK {
		why, _ := io.ReadAll(io.LimitReader(response.Body, 1<<12))
		return errors.New(host.Name + ": " + string(bytes.TrimSpace(why)))
	}
	return use(response.Body)
}
