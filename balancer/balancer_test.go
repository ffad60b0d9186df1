package balancer

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"
)

const gib = 1 << 30

// A cluster reports its hosts four times a second, and obeys at once.
type cluster struct {
	*Balancer
	clock time.Duration
	hosts []*Host
	jobs  JobID
}

func newCluster(names ...string) *cluster {
	c := &cluster{Balancer: New(Config{})}
	for _, name := range names {
		c.join(name)
	}
	return c
}

func (c *cluster) join(name string) {
	c.hosts = append(c.hosts, &Host{Name: name, Cores: 1, Speed: 1, Room: 100, Memory: 100 * gib, Free: 90 * gib})
}

func (c *cluster) host(name string) *Host {
	return c.hosts[slices.IndexFunc(c.hosts, func(h *Host) bool { return h.Name == name })]
}

func (c *cluster) start(host string, count int, j Job) {
	for range count {
		c.jobs++
		j.ID = c.jobs
		c.host(host).Jobs = append(c.host(host).Jobs, j)
	}
}

func (c *cluster) run(length time.Duration) (moves []Decision) {
	const step = 250 * time.Millisecond
	for end := c.clock + length; c.clock < end; c.clock += step {
		for _, h := range c.hosts {
			for i := range h.Jobs {
				h.Jobs[i].Age += step
			}
			c.Report(c.clock, *h)
		}
		for _, d := range c.Decide(c.clock) {
			from, to := c.host(d.From), c.host(d.To)
			i := slices.IndexFunc(from.Jobs, func(j Job) bool { return j.ID == d.Job })
			j := from.Jobs[i]
			from.Jobs, to.Jobs = slices.Delete(from.Jobs, i, i+1), append(to.Jobs, j)
			from.Free, to.Free, from.Room, to.Room = from.Free+j.Memory, to.Free-j.Memory, from.Room+1, to.Room-1
			moves = append(moves, d)
		}
	}
	return moves
}

func (c *cluster) String() string {
	var counts []string
	for _, h := range c.hosts {
		counts = append(counts, fmt.Sprint(h.Name, len(h.Jobs)))
	}
	return strings.Join(counts, " ")
}

var busy = Job{Home: "a", Demand: 1}

func TestDecisions(t *testing.T) {
	for _, test := range []struct {
		name   string
		set    func(c *cluster)
		want   string
		moves  int
		reason string
	}{
		{"a busy host shares", func(c *cluster) { c.start("a", 9, busy) }, "a3 b3 c3", 6, "a scores 64 and "},
		{"a balanced cluster rests", func(c *cluster) { c.start("a", 2, busy); c.start("b", 2, busy); c.start("c", 1, busy) }, "a2 b2 c1", 0, ""},
		{"a lone job stays", func(c *cluster) { c.start("a", 1, busy); c.host("b").Speed = 1.1 }, "a1 b0 c0", 0, ""},
		{"a slow CPU counts", func(c *cluster) { c.start("a", 1, busy); c.host("c").Speed = 2 }, "a0 b0 c1", 1, "saves 50%"},
		{"outside load counts", func(c *cluster) { c.start("a", 1, busy); c.host("a").Others, c.host("b").Others = 2, 2 }, "a0 b0 c1", 1, ""},
		{"spare cores are no load", func(c *cluster) { c.start("a", 4, busy); c.host("a").Cores = 4 }, "a4 b0 c0", 0, ""},
		{"a swamped host hides no other", func(c *cluster) { c.start("a", 2, busy); c.host("b").Others = 500 }, "a1 b0 c1", 1, ""},
		{"hosts on the same cores gain nothing", func(c *cluster) {
			c.start("a", 4, busy)
			for _, h := range c.hosts {
				h.Processors = "the same"
			}
		}, "a4 b0 c0", 0, ""},
		{"sleepers stay", func(c *cluster) { c.start("a", 3, Job{Home: "a"}); c.host("a").Others = 4 }, "a3 b0 c0", 0, ""},
		{"fixed jobs stay", func(c *cluster) { c.start("a", 3, Job{Home: "a", Demand: 1, Fixed: true}) }, "a3 b0 c0", 0, ""},
		{"a target needs room", func(c *cluster) { c.start("a", 6, busy); c.host("b").Room, c.host("c").Room = 0, 1 }, "a5 b0 c1", 1, ""},
		{"waiting jobs push running ones out", func(c *cluster) {
			c.start("a", 1, busy)
			c.host("a").Waiting, c.host("b").Room = 3, 0
		}, "a0 b0 c1", 1, ""},
		{"a target must fit", func(c *cluster) {
			c.start("a", 4, busy)
			c.config.Fits = func(_ JobID, host string) bool { return host != "b" }
		}, "a2 b0 c2", 2, ""},
		{"a young giant stays", func(c *cluster) { c.start("a", 2, Job{Home: "a", Demand: 1, Memory: 20 * gib}) }, "a2 b0 c0", 0, ""},
		{"a slow link keeps a job", func(c *cluster) {
			c.start("a", 2, Job{Home: "a", Demand: 1, Memory: 100 << 20})
			c.host("a").Link.Rate = 1e6
		}, "a2 b0 c0", 0, ""},
		{"a chatty job stays home", func(c *cluster) { c.start("a", 2, Job{Home: "a", Demand: 1, Calls: 5000}) }, "a2 b0 c0", 0, ""},
		{"a chatty job comes home", func(c *cluster) { c.start("b", 1, Job{Home: "a", Demand: 0.3, Calls: 3000}) }, "a1 b0 c0", 1, "its I/O is at home on a"},
		{"so does one with a slow deputy", func(c *cluster) {
			c.start("b", 1, Job{Home: "a", Demand: 0.3, Calls: 300, Service: 2 * time.Millisecond})
		}, "a1 b0 c0", 1, "its I/O"},
		{"but not to a swamped one", func(c *cluster) {
			c.start("b", 1, Job{Home: "a", Demand: 0.8, Calls: 1000})
			c.host("a").Others = 5
		}, "a0 b1 c0", 0, ""},
		{"a shortage of memory moves the smallest job that ends it", func(c *cluster) {
			for _, size := range []uint64{1, 40, 12, 20} {
				c.start("a", 1, Job{Home: "a", Memory: size * gib})
			}
			c.host("a").Free, c.host("b").Free = gib, 15*gib
		}, "a3 b0 c1", 1, "a has 1.0 GiB of memory left, and the job holds 12 GiB"},
		{"a user's choice stands", func(c *cluster) {
			c.start("a", 1, busy)
			c.host("b").Speed = 3
			c.Chosen(0, 1)
		}, "a1 b0 c0", 0, ""},
		{"nonsense is ignored", func(c *cluster) {
			c.start("a", 2, busy)
			c.host("b").Speed, c.host("c").Others = math.NaN(), math.Inf(1)
		}, "a1 b0 c1", 1, ""},
	} {
		t.Run(test.name, func(t *testing.T) {
			c := newCluster("a", "b", "c")
			test.set(c)
			moves := c.run(time.Minute)
			if c.String() != test.want || len(moves) != test.moves {
				t.Fatalf("got %v after %+v, want %s after %d moves", c, moves, test.want, test.moves)
			}
			if test.reason != "" && !strings.Contains(moves[0].Reason(), test.reason) {
				t.Errorf("the reason is %q, want %q in it", moves[0].Reason(), test.reason)
			}
		})
	}
}

func TestPlacement(t *testing.T) {
	c := newCluster("a", "b", "c")
	c.host("a").Cores, c.host("b").Speed, c.host("c").Speed = 2, 1.1, 2
	c.run(time.Second)
	for _, test := range []struct {
		host           string
		jobs, atOrigin int
		better         bool
	}{{"b", 0, 1, false}, {"b", 0, 2, true}, {"c", 0, 0, true}, {"c", 1, 0, false}, {"unknown", 0, 9, false}} {
		if burden := c.Burden(test.host, test.jobs, "a", test.atOrigin); burden < 1 != test.better {
			t.Errorf("%+v: the burden is %v", test, burden)
		}
	}
}

func TestBriefLoadMovesNoLargeJob(t *testing.T) {
	c := newCluster("a", "b")
	c.start("a", 1, Job{Home: "a", Demand: 1, Memory: 8 * gib, Age: 24 * time.Hour})
	c.run(time.Minute)
	c.host("a").Others = 3
	if moves := c.run(10 * time.Second); len(moves) != 0 {
		t.Fatalf("moved at once: %+v", moves)
	}
	if c.run(time.Minute); c.String() != "a0 b1" {
		t.Errorf("lasting load left %v", c)
	}
}

func TestLoadThatFollowsAJobDoesNotChaseIt(t *testing.T) {
	c := newCluster("a", "b")
	c.start("a", 1, busy)
	moves := 0
	for range 3600 {
		for _, h := range c.hosts {
			h.Others = 5 * float64(len(h.Jobs))
		}
		moves += len(c.run(time.Second))
	}
	if moves == 0 || moves > 12 {
		t.Errorf("%d moves in an hour", moves)
	}
}

func TestARestBeginsOnArrival(t *testing.T) {
	c := newCluster("a", "b")
	c.start("b", 1, Job{Home: "a", Demand: 1, Fixed: true})
	c.host("b").Others = 5
	c.run(time.Minute)
	c.host("b").Jobs[0].Fixed = false
	c.Arrived(c.clock, 1)
	if early, late := c.run(shortestRest), c.run(time.Second); len(early) != 0 || len(late) != 1 {
		t.Errorf("moves during the rest: %+v; after it: %+v", early, late)
	}
}

func TestFailedMovesBackOff(t *testing.T) {
	c := newCluster("a", "b")
	c.start("a", 1, Job{Home: "a", Demand: 1, Age: time.Hour})
	c.host("a").Others = 3
	tries := 0
	for now := time.Duration(0); now < time.Hour; now += time.Second {
		c.Report(now, *c.host("a"))
		c.Report(now, *c.host("b"))
		for _, d := range c.Decide(now) {
			c.Failed(now, d.Job)
			tries++
		}
	}
	if tries < 2 || tries > 10 {
		t.Errorf("%d tries in an hour", tries)
	}
}

func TestHostsComeAndGo(t *testing.T) {
	c := newCluster("a", "b", "c")
	c.run(time.Second)
	c.Leave("b")
	c.hosts = c.hosts[:1] // and c dies
	c.run(Silence + time.Second)
	c.start("a", 4, busy)
	if moves := c.run(time.Minute); len(moves) != 0 {
		t.Fatalf("moved to a host that has gone: %+v", moves)
	}
	c.join("d")
	if c.run(time.Minute); c.String() != "a2 d2" {
		t.Errorf("after a host joined: %v", c)
	}
	if standing, known := c.Standing("d"); !known || standing.Score != 50 || standing.Load != 3 {
		t.Errorf("d stands at %+v", standing)
	}
}

func TestAnyClusterComesToRest(t *testing.T) {
	for seed := range uint64(100) {
		random := rand.New(rand.NewPCG(seed, 1))
		c := newCluster()
		for i := range 2 + random.IntN(10) {
			c.join(fmt.Sprint(i))
			h := c.hosts[i]
			h.Cores, h.Speed, h.Others = float64(1+random.IntN(4)), 0.3+random.Float64(), float64(random.IntN(3))
			for range random.IntN(12) {
				c.start(h.Name, 1, Job{Home: h.Name, Demand: 2 * random.Float64(), Memory: random.Uint64N(50 << 20), Calls: float64(random.IntN(2) * 1000)})
			}
		}
		c.run(3 * time.Minute)
		if moves := c.run(time.Minute); len(moves) != 0 {
			t.Errorf("seed %d: still moving: %+v", seed, moves[0])
		}
	}
}
