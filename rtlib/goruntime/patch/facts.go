package patch

import "strings"

// Releases names the Go releases whose internals this package knows.
const Releases = "Go 1.26"

// Supports reports whether a toolchain version, such as "go1.26.8", is one of Releases.
func Supports(version string) bool {
	rest, ok := strings.CutPrefix(version, "go1.26")
	return ok && (rest == "" || rest[0] < '0' || rest[0] > '9')
}

// SupportsPlatform reports whether programs can be built for a platform.
func SupportsPlatform(goos, goarch string) bool {
	return (goos == "linux" || goos == "darwin") && (goarch == "amd64" || goarch == "arm64")
}

// Platforms names what SupportsPlatform accepts.
const Platforms = "linux and darwin, on amd64 and arm64"

// InRuntime reports whether a standard package is the runtime or one of its
// imports. Those are compiled as they are, apart from the edits.
func InRuntime(path string) bool {
	return runtimePackages[path] || strings.HasPrefix(path, "internal/runtime/") && path != "internal/runtime/startlinetest"
}

var runtimePackages = set("runtime", "unsafe", "math/bits",
	"internal/abi", "internal/asan", "internal/bytealg", "internal/byteorder", "internal/chacha8rand",
	"internal/coverage/rtcov", "internal/cpu", "internal/goarch", "internal/godebugs", "internal/goexperiment",
	"internal/goos", "internal/msan", "internal/profilerecord", "internal/race", "internal/strconv",
	"internal/stringslite", "internal/trace/tracev2")

// Unmetered reports whether a standard package gets neither charges nor polls.
// These packages synchronise: how often their loops turn is a matter of
// chance, and a goroutine must not be stopped inside one while it holds a lock.
func Unmetered(path string) bool { return unmeteredPackages[path] }

var unmeteredPackages = set("sync", "sync/atomic", "internal/sync", "unique", "weak", "runtime/cgo", "runtime/race")

// CallsBack reports whether a standard package's function or method has its
// argument called with no poll on the way, so that its caller must have one.
func CallsBack(path, name string) bool { return callingBack[path+"."+name] }

var callingBack = set("sync.Do", "sync.Go", "sync.Range", "time.AfterFunc")

// Blocks reports whether a function of a standard package that the runtime
// implements can block. A restore calls such a function again.
func Blocks(path, name string) bool { return blocking[path+"."+name] }

// The agent knows the same functions by the names that they have in the runtime.
var blocking = set(
	"internal/poll.runtime_Semacquire", "internal/poll.runtime_pollWait",
	"internal/sync.runtime_SemacquireMutex",
	"iter.coroswitch",
	"os/signal.signal_recv",
	"reflect.chanrecv", "reflect.chansend0", "reflect.rselect",
	"sync.runtime_Semacquire", "sync.runtime_SemacquireRWMutex", "sync.runtime_SemacquireRWMutexR",
	"sync.runtime_SemacquireWaitGroup", "sync.runtime_notifyListWait",
	"time.Sleep",
)

// Adapts reports whether a function of a standard package is one that the
// agent rebuilds by itself, so that it needs no save points.
func Adapts(path, name string) bool {
	return path == "reflect" && adapted[name]
}

var adapted = set("Value.call", "callReflect", "callMethod", "accCall")

// Kept reports whether a standard package's variable belongs to the process,
// so that a restore leaves it alone.
func Kept(path, name string) bool {
	if path == "syscall" || path == "runtime/cgo" {
		return strings.HasPrefix(name, "cgo_libc_") // functions of C, if the build has cgo
	}
	return path == "reflect" || path == "sync" && (name == "allPools" || name == "oldPools" || name == "allPoolsMu")
}

// Intrinsic reports whether the compiler may replace calls of a standard
// package's function with a few instructions, whatever its body says.
func Intrinsic(path, name string) bool {
	return path == "math" && mathIntrinsics[name] || path == "crypto/internal/constanttime"
}

var mathIntrinsics = set("Abs", "Ceil", "Copysign", "FMA", "Floor", "Round", "RoundToEven", "Sqrt", "sqrt", "Trunc")

func set(names ...string) map[string]bool {
	members := make(map[string]bool, len(names))
	for _, name := range names {
		members[name] = true
	}
	return members
}
