package cmd_test

import (
	"cmp"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/acc/acc/rewrite/acctest"
	"github.com/acc/acc/runner/api"
	"github.com/acc/acc/runner/queue"
)

// A site is the hosts of one test, named a, b, c and so on.
//
// For root, with iproute2, each has a network namespace, joined to the others by
// a bridge, and cannot see the others' folders. For anyone else they are on loopback.
type site struct {
	testing.TB
	top    string
	bridge string // its namespace; "" on loopback
	hosts  []*host
	// shared is a folder that every host sees.
	shared string
}

// A host is a lab on one of them.
type host struct {
	*lab
	site          *site
	name, address string
	namespace     string
}

var sites atomic.Int32

func newSite(t testing.TB, size int) *site {
	acctest.DependOnTree()
	top, err := os.MkdirTemp("", "site") //nolint:usetesting // other users must be able to enter it
	s := &site{TB: t, top: top, shared: filepath.Join(top, "shared")}
	s.check(err)
	t.Cleanup(func() { s.check(os.RemoveAll(top)) })
	s.check(os.Chmod(top, 0o755))
	s.check(os.Mkdir(s.shared, 0o755))
	prefix := fmt.Sprintf("acc-%d-%d-", os.Getpid(), sites.Add(1))
	if exec.Command("ip", "netns", "add", prefix+"bridge").Run() == nil {
		s.bridge = prefix + "bridge"
		t.Cleanup(func() { s.ip("netns", "delete", s.bridge) })
		s.ip("-n", s.bridge, "link", "add", "name", "bridge", "up", "type", "bridge")
	}
	for i := range size {
		name := string(rune('a' + i))
		h := &host{site: s, name: name, address: "127.0.0.1", lab: &lab{
			TB: t, queue: api.Dir(filepath.Join(top, name, "queue")), home: filepath.Join(top, name, "work"), accrun: "accrun",
		}}
		s.check(os.MkdirAll(h.home, 0o755))
		if s.bridge != "" {
			h.connect(prefix+name, fmt.Sprint("10.0.0.", i+1))
		}
		t.Cleanup(h.crash)
		s.hosts = append(s.hosts, h)
	}
	return s
}

func (s *site) check(err error) {
	s.Helper()
	if err != nil {
		s.Fatal(err)
	}
}

func (s *site) run(command ...string) {
	s.Helper()
	if output, err := exec.Command(command[0], command[1:]...).CombinedOutput(); err != nil {
		s.Fatalf("%q: %v\n%s", command, err, output)
	}
}

func (s *site) ip(args ...string) { s.run(append([]string{"ip"}, args...)...) }

func (s *site) needNamespaces() {
	if s.bridge == "" {
		s.Skip("it needs root and iproute2, for network namespaces")
	}
}

func (h *host) connect(namespace, address string) {
	s := h.site
	h.namespace, h.address, h.wrapper = namespace, address, []string{"ip", "netns", "exec", namespace}
	s.ip("netns", "add", namespace)
	s.Cleanup(func() { s.ip("netns", "delete", namespace) })
	s.ip("-n", s.bridge, "link", "add", "name", h.port(), "up", "master", "bridge", "type", "veth", "peer", "name", "eth0", "netns", namespace)
	s.ip("-n", namespace, "address", "add", address+"/24", "dev", "eth0")
	s.ip("-n", namespace, "link", "set", "eth0", "up")
	s.ip("-n", namespace, "link", "set", "lo", "up")
}

func (h *host) port() string { return "to-" + h.name }

// cut drops the host's packets without a word, as a failed switch does.
func (h *host) cut()  { h.site.ip("-n", h.site.bridge, "link", "set", h.port(), "nomaster") }
func (h *host) mend() { h.site.ip("-n", h.site.bridge, "link", "set", h.port(), "master", "bridge") }

// boot starts the daemon, and waits until it serves.
func (h *host) boot(flags ...string) {
	h.Helper()
	outside := h.wrapper
	if h.namespace != "" { // ip gives it a mount namespace too
		script := ""
		for _, other := range h.site.hosts {
			if other != h {
				script += "mount -t tmpfs -o ro hidden " + filepath.Dir(other.home) + " && "
			}
		}
		h.wrapper = append(outside[:len(outside):len(outside)], "sh", "-c", script+`exec "$@"`, "sh")
	}
	h.start(flags...)
	h.wrapper = outside
	h.await("true", func() string { return fmt.Sprint(h.queue.IsServed()) })
}

// flags are those of a host's first start.
func (h *host) flags(more ...string) []string {
	return append([]string{"--name", h.name, "--listen", h.address + ":0", "--shared", h.site.shared}, more...)
}

// form makes a cluster of the hosts, with the first as its controller.
func (s *site) form(flags ...string) *site {
	s.Helper()
	first := s.hosts[0]
	first.boot(first.flags(flags...)...)
	token := strings.TrimSpace(first.do("token"))
	for _, h := range s.hosts[1:] {
		h.boot(h.flags(append(flags, "--join", token)...)...)
	}
	first.awaitAllUp()
	return s
}

func (s *site) three() (a, b, c *host) { return s.hosts[0], s.hosts[1], s.hosts[2] }

func (h *host) views() (hosts []queue.HostView) {
	h.Helper()
	h.check(json.Unmarshal([]byte(h.do("hosts", "--json")), &hosts))
	return hosts
}

// awaitHosts waits for a list such as "a up, b down, " to match.
func (h *host) awaitHosts(pattern string) {
	h.Helper()
	h.await(pattern, func() (list string) {
		for _, view := range h.views() {
			list += fmt.Sprint(view.Name, " ", view.State, ", ")
		}
		return list
	})
}

func (h *host) awaitAllUp() {
	h.Helper()
	h.awaitHosts(fmt.Sprintf(`^(\w+ up, ){%d}$`, len(h.site.hosts)))
}

// awaitAt waits for a job's "STATE on HOST, home HOME: REASON" to match.
func (h *host) awaitAt(id, pattern string) {
	h.Helper()
	h.await("^"+pattern, func() string {
		j := h.jobs(id)[0]
		return fmt.Sprintf("%s on %s, home %s: %s", j.State, j.Host, j.Home, j.Reason)
	})
}

// processes returns the keepers, or the guests, that the host's daemons have started.
func (h *host) processes(command string) (pids []int) {
	entries, _ := os.ReadDir("/proc")
	for _, entry := range entries {
		args, _ := os.ReadFile("/proc/" + entry.Name() + "/cmdline") // it may have ended
		if pid, err := strconv.Atoi(entry.Name()); err == nil && strings.HasPrefix(string(args), "accrun\x00"+command+"\x00"+string(h.queue)) {
			pids = append(pids, pid)
		}
	}
	return pids
}

// crash kills all that runs on the host, as a power cut would.
func (h *host) crash() {
	h.killDaemon()
	h.await(`^\[\]$`, func() string {
		pids := append(h.processes("keep"), h.processes("guest")...)
		for _, pid := range pids {
			_ = syscall.Kill(pid, syscall.SIGKILL)
		}
		return fmt.Sprint(pids)
	})
}

// in returns the host as seen from another folder.
func (h *host) in(dir string) *host {
	moved, elsewhere := *h, *h.lab
	moved.lab, elsewhere.home = &elsewhere, dir
	return &moved
}

var (
	building sync.Mutex // two cold builds at once would each compile the library
	built    = make(map[[2]string][]byte)
)

// clusterProgram builds each program only once.
func clusterProgram(t testing.TB, tool, name string) (path string) {
	building.Lock()
	defer building.Unlock()
	key, path := [2]string{tool, name}, filepath.Join(t.TempDir(), name)
	var err error
	if built[key] == nil {
		built[key], err = os.ReadFile(acctest.Build(t, tool, acctest.Path("testdata/cluster", name)))
	}
	syscall.ForkLock.RLock() // a child that held the file open would make it busy
	defer syscall.ForkLock.RUnlock()
	if err = cmp.Or(err, os.WriteFile(path, built[key], 0o755)); err != nil {
		t.Fatal(err)
	}
	return path
}

// startRows submits the program rows, pinned, and waits until it has printed.
func (h *host) startRows(flagsAndArgs ...string) (id string) {
	h.Helper()
	if h.read("rows") == "" {
		h.install(clusterProgram(h, "accbuild", "rows"), "rows")
	}
	id = h.submit(flagsAndArgs...)
	h.do("pin", id)
	h.awaitProgress(id)
	return id
}

// awaitProgress waits until the job's log grows.
func (h *host) awaitProgress(id string) {
	h.Helper()
	shortest := len(h.do("logs", id)) // a restore cuts it back
	h.await("true", func() string {
		length := len(h.do("logs", id))
		shortest = min(shortest, length)
		return fmt.Sprint(length > shortest)
	})
}

// finishRows lets rows end, and checks that its log and its files have each row exactly once.
func (h *host) finishRows(id string, files ...string) {
	h.Helper()
	h.write("stop", "")
	h.do("wait", id)
	log := h.do("logs", id)
	var want strings.Builder
	for row := 1; row <= max(1, strings.Count(log, "\n")); row++ {
		fmt.Fprintln(&want, row, row*(row+1)/2)
	}
	h.sameRows("the log", log, want.String())
	for _, file := range files {
		content, err := os.ReadFile(file)
		h.check(err)
		h.sameRows(file, string(content), log)
	}
}

func (h *host) sameRows(what, got, want string) {
	h.Helper()
	same := 0
	for same < min(len(got), len(want)) && got[same] == want[same] {
		same++
	}
	if same = strings.LastIndexByte(got[:same], '\n') + 1; got != want {
		h.Fatalf("%s, after %d rows: got %.100q, want %.100q", what, strings.Count(got[:same], "\n"), got[same:], want[same:])
	}
}
