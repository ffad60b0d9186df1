package cluster

import (
	"reflect"
	"testing"

	"github.com/acc/acc/runner/trust"
)

var sample = Token{Secret: "secret", Key: trust.Secret("host").Fingerprint(), Addresses: []string{"10.0.0.1:7947", "[fd00::1]:7947"}}

func TestATokenSurvivesCopying(t *testing.T) {
	text := sample.String()
	for _, copied := range []string{text, text + "\r\n", "\ufeff" + text + "\n", "  " + text[:30] + "\n" + text[30:]} {
		if got, err := ParseToken(copied); err != nil || !reflect.DeepEqual(got, sample) {
			t.Errorf("ParseToken(%q) = %+v, %v", copied, got, err)
		}
	}
	for length := range len(text) {
		if _, err := ParseToken(text[:length]); err == nil {
			t.Errorf("the first %d bytes passed for a token", length)
		}
	}
}

func FuzzToken(f *testing.F) {
	f.Add(sample.String())
	f.Fuzz(func(t *testing.T, text string) {
		token, err := ParseToken(text)
		if err != nil {
			return
		}
		if again, err := ParseToken(token.String()); err != nil || !reflect.DeepEqual(again, token) || again.IsLocal() != token.IsLocal() {
			t.Errorf("%+v came back as %+v, %v", token, again, err)
		}
	})
}
