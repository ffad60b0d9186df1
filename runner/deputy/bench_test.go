//go:build linux

package deputy_test

import (
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/acc/acc/runner/remote"
	"github.com/acc/acc/runner/remote/remotetest"
)

// BenchmarkCall holds the median time of a stat from afar against that of a bare TCP round trip between two processes.
func BenchmarkCall(b *testing.B) {
	n := newNetwork(b)
	bare := median(n.exchange(1, b.N))
	call := median(n.times("call", b.N))
	b.ReportMetric(float64(call), "ns/op")
	b.ReportMetric(float64(bare)/1e3, "rtt-µs")
	b.ReportMetric(float64(call-bare)/1e3, "added-µs")
}

// BenchmarkFile holds sequential I/O from afar against bare TCP. An op is a MiB.
func BenchmarkFile(b *testing.B) {
	for _, piece := range []int{4 << 10, 32 << 10, 1 << 20} {
		b.Run(fmt.Sprintf("%dKiB", piece>>10), func(b *testing.B) {
			n, total := newNetwork(b), b.N<<20
			bare := n.exchange(total, 1)[0]
			times := n.times("transfer", total, piece)
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(float64(total)/1e6/bare.Seconds(), "link-MB/s")
			b.ReportMetric(bare.Seconds()/times[0].Seconds(), "write/link")
			b.ReportMetric(bare.Seconds()/times[1].Seconds(), "read/link")
		})
	}
}

func median(times []time.Duration) time.Duration {
	slices.Sort(times)
	return times[len(times)/2]
}

// A network is two namespaces with a link of 1 Gbit/s between them.
type network struct {
	testing.TB
	home, guest namespace
}

var homeIP, guestIP = net.IPv4(192, 0, 2, 1), net.IPv4(192, 0, 2, 2)

func newNetwork(b testing.TB) *network {
	n := &network{b, newNamespace(b), newNamespace(b)}
	n.home.run(fmt.Sprintf("ip link add wire type veth peer name wire netns /proc/%d/fd/%d", os.Getpid(), n.guest.file.Fd()))
	for ip, side := range map[string]namespace{homeIP.String(): n.home, guestIP.String(): n.guest} {
		side.run("ip address add " + ip + "/24 dev wire")
		side.run("ip link set wire up")
		side.run("tc qdisc add dev wire root tbf rate 1gbit burst 128kb latency 50ms")
	}
	return n
}

func (n *network) admit() *remote.Stay {
	defer n.guest.enter()()
	return remotetest.AdmitAt(n, guestIP, remote.Cache(workshop))
}

// times plays a scene away from home, and returns the durations that it prints.
func (n *network) times(scene string, numbers ...int) (times []time.Duration) {
	p := &play{TB: n, args: []string{scene}, route: "a", network: n}
	for _, number := range numbers {
		p.args = append(p.args, fmt.Sprint(number))
	}
	o := p.run()
	if o.end != "exit 0" || !p.away {
		n.Fatalf("%s: %s %q", o.end, o.stderr, p.refusals)
	}
	for line := range strings.FieldsSeq(o.stdout) {
		t, err := time.ParseDuration(line + "ns")
		must(n, err)
		times = append(times, t)
	}
	return times
}

// exchange times messages to a plain program on the other host, each until its answer of one byte.
func (n *network) exchange(size, count int) (times []time.Duration) {
	binary := build(n, "go", "job")
	leave := n.home.enter()
	listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: homeIP})
	leave()
	must(n, err)
	defer func() { _ = listener.Close() }()
	echo := exec.CommandContext(n.Context(), binary, "echo", listener.Addr().String(), fmt.Sprint(size))
	echo.Stdin = strings.NewReader("\n")
	leave = n.guest.enter()
	err = echo.Start()
	leave()
	must(n, err)
	conn, err := listener.Accept()
	must(n, err)
	message := make([]byte, size)
	for range count {
		began := time.Now()
		_, err := conn.Write(message)
		must(n, err)
		_, err = io.ReadFull(conn, message[:1])
		must(n, err)
		times = append(times, time.Since(began))
	}
	must(n, conn.Close())
	must(n, echo.Wait())
	return times
}

// A namespace is one of the network, which lasts as long as the test.
type namespace struct {
	testing.TB
	file *os.File
}

func currentNamespace(t testing.TB) namespace {
	file, err := os.Open("/proc/thread-self/ns/net")
	must(t, err)
	t.Cleanup(func() { _ = file.Close() })
	return namespace{t, file}
}

func newNamespace(t testing.TB) namespace {
	if os.Geteuid() != 0 {
		t.Skip("needs root")
	}
	defer currentNamespace(t).enter()()
	must(t, unix.Unshare(unix.CLONE_NEWNET))
	return currentNamespace(t)
}

// enter puts the goroutine's new sockets and children in the namespace, until leave.
func (n namespace) enter() (leave func()) {
	runtime.LockOSThread()
	before := currentNamespace(n)
	must(n, unix.Setns(int(n.file.Fd()), unix.CLONE_NEWNET))
	return func() {
		must(n, unix.Setns(int(before.file.Fd()), unix.CLONE_NEWNET))
		runtime.UnlockOSThread()
	}
}

func (n namespace) run(command string) {
	defer n.enter()()
	words := strings.Fields(command)
	if output, err := exec.Command(words[0], words[1:]...).CombinedOutput(); err != nil {
		n.Fatalf("%s: %v\n%s", command, err, output)
	}
}
