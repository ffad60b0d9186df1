package patch

import "strings"

// DescribesCPU reports whether all that a package's variables hold is what it
// has found out about the CPU. A job that comes from another kind initialises it again.
func DescribesCPU(path string) bool { return describingCPU[strings.TrimPrefix(path, "vendor/")] }

var describingCPU = set("crypto/internal/fips140deps/cpu", "crypto/internal/impl",
	"golang.org/x/sys/cpu", "github.com/klauspost/cpuid", "github.com/klauspost/cpuid/v2")

// CallsSystem reports whether a standard package's per-CPU files wrap the system or C, rather than compute.
func CallsSystem(path string) bool { return callingSystem[path] }

var callingSystem = set("syscall", "internal/syscall/unix", "net", "os/user", "plugin")

// ArrivalHook is the function, added to a standard package, that runs when a job has come from another CPU.
const ArrivalHook = "accArrive"
