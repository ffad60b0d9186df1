package runner

import (
	"errors"

	"github.com/acc/acc/rtlib/control"
)

// onRequest answers a program that has asked, through rtlib, to be saved or moved.
func (j *job) onRequest(request string) {
	var err error
	switch {
	case request != control.RequestCheckpoint:
		err = errors.New("the program is not a job of a cluster")
	case j.store == nil:
		err = errors.New("accrun was given no --image")
	default:
		err = j.checkpoint(thenAnswer)
	}
	if err == nil || j.stillRuns(err) {
		j.process.Answer(j.pauseAt(), err)
	}
}
