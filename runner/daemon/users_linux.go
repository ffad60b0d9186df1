package daemon

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"os/user"
	"runtime"
	"strconv"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/acc/acc/runner/queue"
	"github.com/acc/acc/runner/socket"
	"github.com/acc/acc/runner/spool"
	"github.com/acc/acc/runner/store"
)

type callerKey struct{}

// withCaller notes who is at the other end, if that is someone whom the daemon can act for.
func withCaller(ctx context.Context, conn net.Conn) context.Context {
	peer, err := socket.PeerOf(conn.(*net.UnixConn))
	if self := os.Geteuid(); err != nil || self != 0 && self != int(peer.Uid) {
		return ctx
	}
	return context.WithValue(ctx, callerKey{}, queue.User{UID: queue.UID(peer.Uid), GID: peer.Gid, Groups: peer.Groups})
}

func nameOf(uid queue.UID) string {
	if account, err := user.LookupId(fmt.Sprint(uid)); err == nil {
		return account.Username
	}
	return fmt.Sprint(uid)
}

// findUser takes a name or a number.
func findUser(name string) (*queue.User, error) {
	number := name
	if account, err := user.Lookup(name); err == nil {
		number = account.Uid
	}
	uid, err := strconv.ParseUint(number, 10, 32)
	if err != nil {
		return nil, fmt.Errorf("there is no user %q", name)
	}
	return &queue.User{UID: queue.UID(uid), Name: nameOf(queue.UID(uid))}, nil
}

func (d *daemon) spoolOf(user queue.UID) spool.Spool {
	return spool.Spool(d.Dir.Join(usersDir, fmt.Sprint(user)))
}

// makeSpool gives the user a folder, within one that only the daemon can change.
func (d *daemon) makeSpool(user queue.User) error {
	path := string(d.spoolOf(user.UID))
	if info, err := os.Lstat(path); err == nil && queue.UID(info.Sys().(*syscall.Stat_t).Uid) == user.UID {
		return nil
	}
	return errors.Join(os.MkdirAll(path, 0o700), os.Lchown(path, int(user.UID), -1), store.SyncDir(d.Dir.Join(usersDir)))
}

// as lets use reach files with the user's rights and no others. Those belong to
// one thread, so use must do all its work on its own goroutine.
func (d *daemon) as(user queue.User, use func(spool.Spool) error) error {
	if int(user.UID) == os.Geteuid() {
		return use(d.spoolOf(user.UID))
	}
	result := make(chan error)
	go func() {
		runtime.LockOSThread() // and never unlocked, so that the thread ends here
		defer func() {
			if failure := recover(); failure != nil { // one user's damaged file must not stop the queue
				result <- fmt.Errorf("cannot make sense of the file: %v", failure)
			}
		}()
		err := assume(user)
		if err == nil {
			err = use(d.spoolOf(user.UID))
		}
		result <- err
	}()
	return <-result
}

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
