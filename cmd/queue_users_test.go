package cmd_test

import (
	"fmt"
	"os"
	"os/exec"
	"os/user"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/acc/acc/runner/api"
)

const extraGroup = 4321

// twoUsers returns the queue as two of the system's accounts see it, each from a home that only it can enter.
func (l *lab) twoUsers() (ada, bob *lab) {
	if os.Geteuid() != 0 {
		l.Skip("it needs root, to act as other users")
	}
	l.installTool("accrun") // the daemon's stays where they cannot reach it
	as := func(name string) *lab {
		account, err := user.Lookup(name)
		l.check(err)
		uid, _ := strconv.Atoi(account.Uid)
		gid, _ := strconv.Atoi(account.Gid)
		l.check(os.Mkdir(l.path(name), 0o700))
		l.check(os.Chown(l.path(name), uid, gid))
		return &lab{TB: l.TB, queue: l.queue, home: l.path(name), accrun: l.path("accrun"),
			user: &syscall.Credential{Uid: uint32(uid), Gid: uint32(gid), Groups: []uint32{extraGroup}}}
	}
	return as("nobody"), as("daemon")
}

func TestQueueKeepsUsersApart(t *testing.T) {
	t.Parallel()
	root := newLab(t)
	ada, bob := root.twoUsers()
	root.serve("--slots", "2")
	ada.write("job", "#!/bin/sh\nid -u; id -G; ls /proc/self/fd | wc -l")
	ada.equal("who ran it, with how many descriptors", ada.do("logs", "-f", ada.submit("./job")),
		fmt.Sprintf("%d\n%d %d\n4\n", ada.user.Uid, ada.user.Gid, extraGroup))
	ada.install(counter(t), "counter")
	id := ada.count("a")

	for _, command := range []string{"logs 2", "wait 2", "ls 2", "cancel 2", "suspend 2", "resume 2", "retry 2",
		"rename 2 x", "limit 2 --time 1s", "save 2 stolen", "submit --after 2 true"} {
		bob.fails(125, "job 2 is another user's", strings.Fields(command)...)
	}
	bob.fails(125, "only the daemon's own user", "shutdown")
	bob.fails(125, "only the daemon's own user", "quota", "--slots", "9")
	bob.do("clean")
	bob.equal("another's jobs", bob.do("ls", "--json"), "[]\n")
	root.equal("root's view", fmt.Sprint(len(root.jobs()), root.jobs()[0].User), "2nobody")

	// The daemon could do all of these; their users cannot.
	ada.do("save", id, "a.image")
	ada.fails(125, "permission denied", "save", id, bob.path("planted"))
	bob.fails(125, "permission denied", "submit", ada.path("job"))
	bob.fails(125, "permission denied", "submit", "--from", ada.path("a.image"))
	adasLog := root.queue.Join("users", fmt.Sprint(ada.user.Uid), "logs", "1.out")
	bob.fails(1, "exit status 1", "wait", bob.submit("cat", adasLog))
	bob.fails(2, "exit status 2", "wait", bob.submit("ls", root.queue.Join("etcd")))
	linked := bob.submit("sh", "-c", `ln -s "$0" "$1/$ACCRUN_JOB.out"`, adasLog, root.queue.Join("users", fmt.Sprint(bob.user.Uid), "logs"))
	bob.do("wait", linked)
	bob.fails(125, "permission denied", "logs", linked)
	root.fails(125, "permission denied", "logs", linked)
	ada.finishCount(id, "a")
}

func TestQueueOfOneUserIsClosedToAnother(t *testing.T) {
	t.Parallel()
	root := newLab(t)
	ada, bob := root.twoUsers()
	daemon, err := exec.LookPath("accrund")
	root.check(err)
	root.install(daemon, "accrund")
	ada.queue = api.Dir(ada.path("queue"))
	t.Cleanup(ada.close)
	bob.queue, root.queue = ada.queue, ada.queue

	ada.equal("who ran it", ada.do("logs", "-f", ada.submit("id", "-un")), "nobody\n")
	bob.fails(125, "permission denied", "ls")
	root.fails(125, "another user's private queue", "submit", "true")
}

func TestQueueSharesItsSlots(t *testing.T) {
	t.Parallel()
	root := newLab(t)
	ada, bob := root.twoUsers()
	root.serve("--slots", "2", "--turn", "1h")
	ada.install(counter(t), "counter")
	first, second := ada.count("a"), ada.count("b")
	ada.submit("--array", "1-1000", "sleep", "1000")

	bobs := bob.block("go")
	bob.awaitJob(bobs, "running")
	ada.awaitJob(second, "queued: not enough slots")
	bob.write("go", "")
	ada.awaitJob(second, "running")
	root.do("quota", "--user", "nobody", "--slots", "1")
	ada.finishCount(second, "b")
	ada.awaitJob("3", "queued: not enough slots left in its user's quota")
	ada.do("cancel", "3-1002")

	// One slot cannot be split, so they take turns.
	root.killDaemon()
	root.serve("--slots", "1", "--turn", "10ms")
	bob.do("wait", bob.submit("true"))
	ada.finishCount(first, "a")
}
