package node

import (
	"errors"
	"fmt"

	"golang.org/x/sys/unix"

	"github.com/acc/acc/runner/queue"
)

// assume keeps the thread's real uid, so that the user cannot signal it.
func assume(user queue.User) error {
	groups := make([]int, len(user.Groups))
	for i, group := range user.Groups {
		groups[i] = int(group)
	}
	var noCapabilities [2]unix.CapUserData
	err := errors.Join(unix.Setgroups(groups), unix.Setfsgid(int(user.GID)), unix.Setfsuid(int(user.UID)),
		unix.Capset(&unix.CapUserHeader{Version: unix.LINUX_CAPABILITY_VERSION_3}, &noCapabilities[0]))
	uid, _ := unix.SetfsuidRetUid(-1) // these two calls never report a failure
	gid, _ := unix.SetfsgidRetGid(-1)
	if err != nil || uid != int(user.UID) || gid != int(user.GID) {
		return errors.Join(fmt.Errorf("the daemon cannot act as user %d", user.UID), err)
	}
	return nil
}
