package cmd_test

import (
	"crypto/tls"
	"fmt"
	"net/http"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/acc/acc/runner/api"
	"github.com/acc/acc/runner/cluster"
	"github.com/acc/acc/runner/queue"
	"github.com/acc/acc/runner/trust"
)

func TestClusterRefusesStrangers(t *testing.T) {
	t.Parallel()
	l := newLab(t).serve("--name", "first", "--listen", "127.0.0.1:0")
	token, err := cluster.ParseToken(l.do("token"))
	l.check(err)
	url := "https://" + token.Addresses[0] + api.List.Path()
	for name, config := range map[string]*tls.Config{
		"no certificate": {InsecureSkipVerify: true},
		"an unknown key": trust.NewSecret().Config(trust.Only(token.Key)),
	} {
		client := &http.Client{Transport: &http.Transport{TLSClientConfig: config}}
		if response, err := client.Post(url, "application/json", strings.NewReader("{}")); err == nil {
			t.Errorf("a stranger with %s got %s", name, response.Status)
			_ = response.Body.Close()
		}
	}
	controller := queue.Host{Key: token.Key, Profile: queue.Profile{Addresses: token.Addresses}}
	_, err = cluster.Call(t.Context(), cluster.New(token.Secret, nil), controller, cluster.Daemon(), api.List, &api.Selection{})
	l.equal("a call with only a token", fmt.Sprint(err), "permission denied: the caller is not a member, or its token has expired")

	expired := l.do("token", "--expires", "1ms")
	time.Sleep(2 * time.Millisecond)
	impostor := token
	impostor.Key = trust.NewSecret().Fingerprint()
	other := newLab(t)
	other.fails(125, "the token has expired", "serve", "--name", "other", "--join", expired)
	other.fails(125, "unknown key", "serve", "--name", "other", "--join", impostor.String())
	other.fails(125, "not a whole token", "serve", "--name", "other", "--join", token.String()[:40])
	other.fails(125, "the cluster has a host named first already: choose another --name", "serve", "--name", "first", "--join", token.String())
	other.serve("--name", "other", "--join", token.String()+"\r\n")
	l.await(`other +up`, func() string { return l.do("hosts") })

	used := newLab(t)
	used.do("wait", used.submit("true"))
	used.do("shutdown")
	used.fails(125, "has a queue of its own", "serve", "--name", "used", "--join", token.String())
	used.awaitJob("1", "done")
}

func TestClusterJoinsWithTwoCommands(t *testing.T) {
	t.Parallel()
	s := newSite(t, 2)
	s.needNamespaces() // since it listens on every address
	a, b := s.hosts[0], s.hosts[1]
	a.boot("--name", "a")
	if address := a.views()[0].Address; address != "" {
		t.Errorf("before any token, the daemon listens on %s", address)
	}
	b.boot("--name", "b", "--join", a.do("token"))
	id := a.startRows("./rows")
	b.do("move", id, "b")

	a.killDaemon()
	b.killDaemon()
	b.boot()
	a.boot()
	b.awaitAllUp()
	b.awaitAt(id, "running on b, home a")
	a.finishRows(id)
	a.equal("moves", fmt.Sprint(a.jobs(id)[0].Moves), "1")
}

func TestClusterRunsAJobAsItsOwnerOrNotAtAll(t *testing.T) {
	t.Parallel()
	root := newLab(t)
	ada, bob := root.twoUsers()
	root.serve("--name", "first", "--listen", "127.0.0.1:0")
	token := root.do("token")
	ada.fails(125, "only the daemon's own user may make a token", "token")
	second := &host{lab: newLab(t).serve("--name", "second", "--join", token)}
	t.Cleanup(second.crash)
	root.installTool("accrund")
	private := *bob
	private.queue = api.Dir(bob.path("queue"))
	private.serve("--name", "bobs", "--join", token)
	t.Cleanup(private.reboot)

	root.install(clusterProgram(t, "accbuild", "rows"), "rows")
	id := ada.submit(root.path("rows"), "out")
	ada.awaitLog(id, "\n")
	ada.fails(125, "the daemon of bobs is not root, so it cannot run jobs as nobody", "move", id, "bobs")
	private.fails(125, "job 1 is another user's", "move", id, "second")
	ada.fails(125, "only the daemon's own user may drain", "drain", "second")
	ada.do("move", id, "second")
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", second.processes("guest")[0]))
	root.check(err)
	if want := fmt.Sprintf("Uid:\t%d\t%[1]d\t%[1]d\t%[1]d\n", ada.user.Uid); !strings.Contains(string(status), want) {
		t.Errorf("the guest does not run as its owner:\n%s", status)
	}
	(&host{lab: ada}).finishRows(id, ada.path("out"))
}
