package node

import (
	"errors"
	"fmt"
	"os"
	"runtime"
	"sync"
	"syscall"

	"github.com/acc/acc/runner/cluster"
	"github.com/acc/acc/runner/queue"
	"github.com/acc/acc/runner/spool"
	"github.com/acc/acc/runner/store"
)

func (n *Node) spoolOf(user queue.UID) spool.Spool {
	return spool.Spool(n.Dir.Join(UsersDir, fmt.Sprint(user)))
}

func (n *Node) spoolLock(user queue.UID) *sync.RWMutex {
	lock, _ := n.spools.LoadOrStore(user, new(sync.RWMutex))
	return lock.(*sync.RWMutex)
}

// welcome readies this host for a user of another, and returns them as they are here.
func (n *Node) welcome(visitor queue.User) (queue.User, error) {
	user, err := cluster.Localize(visitor)
	if err == nil {
		err = n.makeSpool(user)
	}
	return user, err
}

// makeSpool gives the user a folder, within one that only the daemon can change.
func (n *Node) makeSpool(user queue.User) error {
	path := string(n.spoolOf(user.UID))
	if info, err := os.Lstat(path); err != nil || queue.UID(info.Sys().(*syscall.Stat_t).Uid) != user.UID {
		if err := errors.Join(os.MkdirAll(path, 0o700), os.Lchown(path, int(user.UID), -1), store.SyncDir(n.Dir.Join(UsersDir))); err != nil {
			return err
		}
	}
	return n.as(user, spool.Spool.Make)
}

// as lets use reach files with the user's rights and no others. Those belong to
// one thread, so use must do all its work on its own goroutine.
func (n *Node) as(user queue.User, use func(spool.Spool) error) error {
	if int(user.UID) == os.Geteuid() {
		return use(n.spoolOf(user.UID))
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
			err = use(n.spoolOf(user.UID))
		}
		result <- err
	}()
	return <-result
}

// asVisitor is as, for a user whose groups may be another host's, and so mean nothing here.
func (n *Node) asVisitor(visitor queue.User, use func(spool.Spool) error) error {
	if visitor.UID == cluster.Daemon().UID {
		return n.as(visitor, use)
	}
	user, err := cluster.Localize(visitor)
	if err != nil {
		user = queue.User{UID: visitor.UID, GID: cluster.NoGroup}
	}
	return n.as(user, use)
}
