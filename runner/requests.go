package runner

import (
	"errors"
	"strings"

	"github.com/acc/acc/rtlib/control"
)

// onRequest answers a program that has asked, through rtlib, to be saved or moved.
func (j *job) onRequest(request string) {
	var err error
	switch host, isMove := strings.CutPrefix(request, control.RequestMove); {
	case isMove && j.GoTo == nil:
		err = errors.New("the program is not a job of a cluster")
	case isMove:
		asker := j.process
		j.asking = true
		err = j.GoTo(Control{j}, host)
		if j.asking = false; j.process != asker {
			return // it asks again, and is then on that host
		}
	case j.store == nil:
		err = errors.New("accrun was given no --image")
	default:
		err = j.checkpoint(thenAnswer)
	}
	if err == nil || j.stillRuns(err) {
		j.process.Answer(j.pauseAt(), err)
	}
}
