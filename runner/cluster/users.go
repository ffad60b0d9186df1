package cluster

import (
	"fmt"
	"os"
	"os/user"
	"strconv"

	"github.com/acc/acc/runner/queue"
)

// NoGroup is the group of a user who has no account on this host.
const NoGroup = 65534

// Daemon is the user for whom a daemon makes its own calls.
func Daemon() queue.User { return queue.User{UID: queue.UID(os.Geteuid())} }

// NameOf returns a user's name on this host, or else the number.
func NameOf(uid queue.UID) string {
	if account, err := user.LookupId(fmt.Sprint(uid)); err == nil {
		return account.Username
	}
	return fmt.Sprint(uid)
}

// FindUser takes a name or a number.
func FindUser(name string) (*queue.User, error) {
	number := name
	if account, err := user.Lookup(name); err == nil {
		number = account.Uid
	}
	uid, err := strconv.ParseUint(number, 10, 32)
	if err != nil {
		return nil, fmt.Errorf("there is no user %q", name)
	}
	return &queue.User{UID: queue.UID(uid), Name: NameOf(queue.UID(uid))}, nil
}

// Localize returns another host's user as this host has them, with its groups.
// It refuses unless the number and the name are the same here.
func Localize(visitor queue.User) (queue.User, error) {
	if self := Daemon().UID; self != 0 && self != visitor.UID {
		return visitor, fmt.Errorf("its daemon is not root, so it cannot act as %s", visitor.Name)
	}
	if name := NameOf(visitor.UID); name != visitor.Name {
		return visitor, fmt.Errorf("it has no user %s with the number %d", visitor.Name, visitor.UID)
	}
	local := queue.User{UID: visitor.UID, GID: NoGroup, Name: visitor.Name}
	account, err := user.LookupId(fmt.Sprint(visitor.UID))
	if err != nil {
		return local, nil //nolint:nilerr // nameless on both hosts
	}
	groups, err := account.GroupIds()
	if err != nil {
		return local, err
	}
	for i, group := range append([]string{account.Gid}, groups...) {
		gid, err := strconv.ParseUint(group, 10, 32)
		if err != nil {
			return local, err
		} else if i == 0 {
			local.GID = uint32(gid)
		} else {
			local.Groups = append(local.Groups, uint32(gid))
		}
	}
	return local, nil
}
