// The tests here use the tools from outside, and hold what they build against plain go build.
package cmd_test

import (
	"flag"
	"testing"

	"github.com/acc/acc/rewrite/acctest"
)

var long = flag.Bool("long", false, "also run the tests that take minutes")

func TestMain(m *testing.M) { acctest.Main(m) }

func skipUnlessLong(t *testing.T) {
	t.Helper()
	if !*long {
		t.Skip("it takes minutes; give -long to run it")
	}
}
