// Package trust makes mutual TLS between parties that know each other's keys.
// There is no authority: a certificate only carries a key, and a party is
// trusted for as long as its peer accepts that key's fingerprint.
package trust

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/sha256"
	"crypto/tls"
	"crypto/x509"
	"encoding/base64"
	"errors"
	"time"
)

// ErrStranger says that the other end has a key that is not the expected one.
var ErrStranger = errors.New("the other end has an unknown key")

// A Secret is the random text from which a key pair derives.
type Secret string

// NewSecret returns one that nobody can guess.
func NewSecret() Secret { return Secret(rand.Text()) }

// A Fingerprint names a public key.
type Fingerprint string

// FingerprintLength is the bytes in each.
const FingerprintLength = (8*ed25519.PublicKeySize + 5) / 6

func (s Secret) key() ed25519.PrivateKey {
	seed := sha256.Sum256([]byte(s))
	return ed25519.NewKeyFromSeed(seed[:])
}

// Fingerprint may be told to anyone.
func (s Secret) Fingerprint() Fingerprint { return fingerprint(s.key().Public().(ed25519.PublicKey)) }

func fingerprint(key ed25519.PublicKey) Fingerprint {
	return Fingerprint(base64.RawURLEncoding.EncodeToString(key))
}

// PeerOf returns the key that the other end has proved itself to hold, or "".
func PeerOf(state *tls.ConnectionState) Fingerprint {
	if state != nil && len(state.PeerCertificates) > 0 {
		if key, ok := state.PeerCertificates[0].PublicKey.(ed25519.PublicKey); ok {
			return fingerprint(key)
		}
	}
	return ""
}

// Config is for either end. It completes a handshake only with a key that accept accepts.
func (s Secret) Config(accept func(Fingerprint) bool) *tls.Config {
	key := s.key()
	template := &x509.Certificate{NotAfter: time.Date(9999, time.December, 31, 0, 0, 0, 0, time.UTC)}
	certificate, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	if err != nil {
		panic(err) // the template is constant
	}
	return &tls.Config{
		MinVersion:             tls.VersionTLS13,
		Certificates:           []tls.Certificate{{Certificate: [][]byte{certificate}, PrivateKey: key}},
		ClientAuth:             tls.RequireAnyClientCert,
		SessionTicketsDisabled: true,
		InsecureSkipVerify:     true, // VerifyConnection checks the key, in place of a chain
		VerifyConnection: func(state tls.ConnectionState) error {
			if peer := PeerOf(&state); peer == "" || !accept(peer) {
				return ErrStranger
			}
			return nil
		},
	}
}

// Only accepts one key.
func Only(wanted Fingerprint) func(Fingerprint) bool {
	return func(peer Fingerprint) bool { return peer == wanted }
}
