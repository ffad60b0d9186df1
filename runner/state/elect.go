package state

import (
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"time"

	"go.etcd.io/etcd/client/pkg/v3/transport"
	clientv3 "go.etcd.io/etcd/client/v3"
	"go.etcd.io/etcd/client/v3/concurrency"
	"go.uber.org/zap"

	"github.com/acc/acc/runner/trust"
)

// ErrDeposed refuses a write of a controller that is no longer the elected one.
var ErrDeposed = errors.New("another controller has been elected")

// An External is an etcd cluster that runs by itself.
type External struct {
	URLs []string `json:"urls,omitempty"`
	// These are PEM files, for https.
	CACert string `json:"cacert,omitempty"`
	Cert   string `json:"cert,omitempty"`
	Key    string `json:"key,omitempty"`
}

func (e External) tls() (*tls.Config, error) {
	if e.CACert == "" && e.Cert == "" && e.Key == "" {
		return nil, nil
	}
	return transport.TLSInfo{TrustedCAFile: e.CACert, CertFile: e.Cert, KeyFile: e.Key}.ClientConfig()
}

// Connect reaches an external etcd. Only the store of a [Term] may commit to it.
func Connect(ctx context.Context, e External) (*Store, error) {
	secure, err := e.tls()
	if err != nil {
		return nil, err
	}
	client, err := clientv3.New(clientv3.Config{
		Endpoints: e.URLs, TLS: secure, Logger: zap.NewNop(), DialKeepAliveTime: 10 * time.Second, DialKeepAliveTimeout: 2 * time.Second,
	})
	if err != nil {
		return nil, fmt.Errorf("--etcd: %w", err)
	}
	s := &Store{client: client, close: func() { _ = client.Close() }, external: true}
	ctx, cancel := context.WithTimeout(ctx, 15*time.Second)
	defer cancel()
	if err := s.checkVersion(ctx); errors.Is(err, context.DeadlineExceeded) {
		s.Close()
		return nil, fmt.Errorf("no etcd answers at %s: check that most of its members run, and any --etcd-cacert, --etcd-cert and --etcd-key", strings.Join(e.URLs, ", "))
	} else if err != nil {
		s.Close()
		return nil, err
	}
	return s, nil
}

// A Leader is where the elected controller can be reached.
type Leader struct {
	Key       trust.Fingerprint `json:"key"`
	Addresses []string          `json:"addresses"`
}

// A Term is one controller's time in office. Its store's writes fail once that is over.
type Term struct {
	*Store
	session *concurrency.Session
}

// Done is closed once the term is known to be over.
func (t Term) Done() <-chan struct{} { return t.session.Done() }

// Resign ends it.
func (t Term) Resign() { _ = t.session.Close() } // or its lease will

// Campaign waits to be elected. Others take over within ttl of this process's death.
func (s *Store) Campaign(ctx context.Context, self Leader, ttl time.Duration) (Term, error) {
	value, err := json.Marshal(self)
	if err != nil {
		return Term{}, err
	}
	lease, err := s.grant(ctx, ttl)
	if err != nil {
		return Term{}, err
	}
	session, err := concurrency.NewSession(s.client, concurrency.WithLease(lease), concurrency.WithTTL(int(seconds(ttl))))
	if err != nil {
		return Term{}, err
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(session.Ctx(), cancel)()
	election := concurrency.NewElection(session, candidates)
	if err := election.Campaign(ctx, string(value)); err != nil {
		_ = session.Close()
		return Term{}, err
	}
	fenced := *s
	fenced.fence = []clientv3.Cmp{clientv3.Compare(clientv3.CreateRevision(election.Key()), "=", election.Rev())}
	return Term{&fenced, session}, nil
}

// Leader returns the elected controller.
func (s *Store) Leader(ctx context.Context) (leader Leader, err error) {
	found, err := s.client.Get(ctx, candidates+"/", clientv3.WithFirstCreate()...)
	if err != nil {
		return leader, err
	} else if len(found.Kvs) == 0 {
		return leader, concurrency.ErrElectionNoLeader
	}
	return leader, json.Unmarshal(found.Kvs[0].Value, &leader)
}
