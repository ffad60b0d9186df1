package cmd_test

import (
	"fmt"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/acc/acc/runner/queue"
)

// startEtcd runs a member on each host, and returns their URLs and processes.
func (s *site) startEtcd() (urls string, members []*exec.Cmd) {
	etcd := clusterProgram(s, "go", "etcd")
	var peers, clients []string
	for _, h := range s.hosts {
		peers, clients = append(peers, fmt.Sprintf("%s=http://%s:2380", h.name, h.address)), append(clients, fmt.Sprintf("http://%s:2379", h.address))
	}
	for i, h := range s.hosts {
		_, peer, _ := strings.Cut(peers[i], "=")
		member := h.program(etcd, h.name, clients[i], peer, strings.Join(peers, ","))
		s.check(member.Start())
		s.Cleanup(func() { _, _ = member.Process.Kill(), member.Wait() })
		members = append(members, member)
	}
	return strings.Join(clients, ","), members
}

func (h *host) controller() int {
	name := h.views()[slices.IndexFunc(h.views(), func(v queue.HostView) bool { return v.Controller })].Name
	return int(name[0] - 'a')
}

func TestClusterElectsAnotherController(t *testing.T) {
	t.Parallel()
	s := newSite(t, 3)
	s.needNamespaces()
	urls, members := s.startEtcd()
	for _, h := range s.hosts {
		h.boot(h.flags("--etcd", urls, "--lease", "10s")...)
	}
	first, home, third := s.three()
	home.awaitAllUp()
	id := home.startRows("./rows", "out")
	home.do("move", id, third.name)
	array := strings.Fields(home.do("submit", "--array", "1-300", "sh", "-c", traced, "{}"))

	// It is only cut off, so it goes on believing that it is the controller.
	old := home.controller()
	if s.hosts[old] != first {
		t.Fatalf("the controller is %s, and not the first to stand", s.hosts[old].name)
	}
	first.cut()
	home.do("wait", array[0]+"-"+array[len(array)-1])
	third.do("wait", third.submit("true"))
	first.mend()
	first.awaitAllUp()

	// Then the next one dies, with its member of etcd.
	next := first.controller()
	if next == old {
		t.Fatal("the controller is still the one that was cut off")
	}
	s.hosts[next].killDaemon()
	s.check(members[next].Process.Kill())
	first.do("wait", first.submit("true"))
	s.hosts[next].boot()
	first.awaitAllUp()
	first.awaitAt(id, "running on c, home b")
	first.do("move", id, "a")
	home.finishRows(id, home.path("out"))
	first.equal("moves", fmt.Sprint(first.jobs(id)[0].Moves), "2")

	starts, most := home.readTrace()
	if slices.Sort(starts); len(starts) != 300 || len(slices.Compact(starts)) != 300 || uint64(most) > home.views()[1].Slots {
		t.Errorf("%d jobs started, at most %d at once; want each of 300 once, within the slots", len(starts), most)
	}
}
