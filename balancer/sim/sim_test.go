package sim

import (
	"reflect"
	"testing"
	"time"

	"github.com/acc/acc/balancer"
)

func TestRunsRepeatAndPoliciesMeetTheSameJobs(t *testing.T) {
	s := Scenario{Hosts: 12, Length: 10 * time.Minute, Seed: 7}
	jobs := len(Run(s, NoMigration).Slowdowns)
	for _, p := range Policies {
		first := Run(s, p)
		if !reflect.DeepEqual(first, Run(s, p)) {
			t.Errorf("%s: two runs differ", p.Name)
		}
		if len(first.Slowdowns) != jobs {
			t.Errorf("%s ran %d jobs, want %d", p.Name, len(first.Slowdowns), jobs)
		}
		if least := first.Percentile(0); least < 1-1e-9 {
			t.Errorf("%s: a job beat the fastest core, with a slowdown of %v", p.Name, least)
		}
	}
}

func TestDefaultWins(t *testing.T) {
	const inAll = 256
	for _, hosts := range []int{4, 16, 256} {
		ours, oracle := Evaluate(Default, hosts, inAll), Evaluate(Oracle, hosts, inAll).Slowdown()
		for _, p := range []Policy{NoMigration, LeastLoaded, Probed, TwoChoices, RingAlone} {
			theirs := Evaluate(p, hosts, inAll)
			if theirs.Slowdown() <= ours.Slowdown() {
				t.Errorf("%d hosts: %s has a slowdown of %.3f, and the default %.3f", hosts, p.Name, theirs.Slowdown(), ours.Slowdown())
			}
			if part := (ours.Slowdown() - oracle) / (theirs.Slowdown() - oracle); p.Name == LeastLoaded.Name && part > 0.5 {
				t.Errorf("%d hosts: the default's excess slowdown is %.2f of least-loaded placement's", hosts, part)
			}
		}
		if mean := ours.MessagesPerSearch(); !(mean < balancer.Bound(hosts)) {
			t.Errorf("%d hosts: %.1f messages for each search, and the bound is %.1f", hosts, mean, balancer.Bound(hosts))
		}
	}
}
