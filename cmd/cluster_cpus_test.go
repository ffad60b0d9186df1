package cmd_test

import (
	"os/exec"
	"path/filepath"
	"runtime"
	"testing"

	"github.com/acc/acc/rewrite/acctest"
)

// emulateARM has the kernel run arm64 programs through qemu, within the test's own user namespace.
const emulateARM = `mount -t binfmt_misc binfmt_misc /proc/sys/fs/binfmt_misc &&
printf ':arm64:M:18:\\xb7\\x00::%s:F' "$(command -v qemu-aarch64)" >/proc/sys/fs/binfmt_misc/register && exec "$@"`

func TestOtherCPUInACluster(t *testing.T) {
	skipUnlessLong(t)
	emulated := []string{"unshare", "--map-root-user", "--mount", "sh", "-c", emulateARM, "sh"}
	s := newSite(t, 2)
	s.needNamespaces()
	if runtime.GOARCH != "amd64" || exec.Command(emulated[0], append(emulated[1:], "true")...).Run() != nil {
		t.Skip("it needs amd64, qemu-aarch64, and Linux 6.7 for a binfmt_misc of its own")
	}
	a, b := s.hosts[0], s.hosts[1]
	b.installTool("accrun")
	b.install(acctest.Build(t, "go", acctest.Path("cmd/accrund"), "-ldflags=-X github.com/acc/acc/runner/daemon.platform=linux/arm64"), "accrund")
	a.boot(a.flags()...)
	b.accrun, b.wrapper = b.path("accrun"), append(b.wrapper, emulated...)
	b.serve(b.flags("--join", a.do("token"))...)
	a.awaitAllUp()

	shared := a.in(s.shared)
	build := exec.Command("accbuild", "-cpus=amd64,arm64", "-buildvcs=false", "-o", filepath.Join(s.shared, "rows"))
	build.Dir = acctest.Path("testdata/cluster/rows")
	if output, err := build.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	shared.fails(125, "both builds are for linux/amd64", "submit", "--binary", "rows-amd64", "./rows-amd64")
	single := shared.startRows("./rows-amd64")
	a.fails(125, "b is linux/arm64, and the job is built for linux/amd64", "move", single, "b")
	a.fails(125, "submit it with both builds", "move", "--rehome", single, "b")

	both := shared.startRows("--binary", "rows-arm64", "./rows-amd64", "out")
	for _, to := range []string{"b", "a", "b"} {
		a.do("move", both, to)
		a.awaitAt(both, "running on "+to+", home "+to)
		a.awaitProgress(both)
	}
	shared.finishRows(both, shared.path("out"))
	shared.finishRows(single)
}
