package cluster

import (
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"strings"

	"github.com/acc/acc/runner/queue"
	"github.com/acc/acc/runner/trust"
)

const tokenPrefix = "acc1-"

// A Token lets hosts join. Its secret is a key, which the controller accepts
// for that one call, and it says how to know the controller.
type Token struct {
	Secret    trust.Secret      `json:"s"`
	Key       trust.Fingerprint `json:"k"`
	Addresses []string          `json:"a"`
}

func (t Token) String() string {
	data, _ := json.Marshal(t) // it has only text
	return tokenPrefix + base64.RawURLEncoding.EncodeToString(data)
}

// ParseToken reads what String wrote, with any spaces and line ends that copying it has added.
func ParseToken(text string) (t Token, err error) {
	encoded, marked := strings.CutPrefix(strings.Join(strings.Fields(strings.TrimPrefix(text, "\ufeff")), ""), tokenPrefix)
	data, err := base64.RawURLEncoding.DecodeString(encoded)
	if !marked || err != nil || json.Unmarshal(data, &t) != nil || t.Secret == "" || t.Key == "" || len(t.Addresses) == 0 {
		return Token{}, errors.New("--join: that is not a whole token: copy all that accrun token prints")
	}
	return t, nil
}

// IsLocal reports whether the token's cluster listens only on loopback.
func (t Token) IsLocal() bool {
	host, _, _ := net.SplitHostPort(t.Addresses[0]) // one that is malformed is not
	return net.ParseIP(host).IsLoopback()
}

// Redeem makes a host a member, and returns the roster.
func (t Token) Redeem(ctx context.Context, request *JoinRequest) ([]queue.Host, error) {
	guest := New(t.Secret, nil)
	controller := queue.Host{Key: t.Key, Profile: queue.Profile{Addresses: t.Addresses}}
	defer guest.link(controller).calls.CloseIdleConnections()
	roster, err := Call(ctx, guest, controller, Daemon(), Join, request)
	switch unreachable, failed := errors.AsType[UnreachableError](err); {
	case failed && unreachable.Sent: // in TLS 1.3 a client learns only after the handshake that it was refused
		return nil, fmt.Errorf("cannot join: %w: the token has expired, or was not the cluster's; accrun token makes a new one", queue.ErrDenied)
	case err != nil:
		return nil, fmt.Errorf("cannot join: %w", err)
	}
	return roster.Hosts, nil
}
