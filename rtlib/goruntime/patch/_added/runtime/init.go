package runtime

import (
	"internal/coverage/rtcov"
	"internal/goarch"
	"internal/runtime/exithook"
	"internal/stringslite"
	"unsafe"
)

// Every rewritten package ends its initialisation with a call of AccRegister.
// The runtime makes those calls first, and so knows all the packages even in
// a restored process, which initialises almost none.

type accNode struct {
	*AccPackage
	task    *initTask
	state   accNodeState
	waits   int
	waiting []*accNode
}

type accNodeState uint8

const (
	accUnvisited accNodeState = iota
	accIdle                   // neither it nor anything that it imports has work to do
	accHasWork
)

var (
	accPackages     []*AccPackage
	accInitializing = true
)

// AccRegister records a package.
func AccRegister(p AccPackage) {
	kept := new(AccPackage)
	*kept = p
	accPackages, accTasks = append(accPackages, kept), append(accTasks, nil)
}

//go:linkname accAllPackages
func accAllPackages() []*AccPackage { return accPackages }

// accOwnGlobals lists what packages leave in the runtime, which a restored process would lack.
func accOwnGlobals(add AccAddGlobal) {
	add("exitHooks", exithook.AccHooks(), AccSaved)
	add("coverage", &rtcov.Meta, AccSaved)
	add("godebug", &godebugEnv, AccSaved)
}

// accInit takes the place of doInit for the program's packages.
func accInit(tasks []*initTask) {
	accControl = accTakeEnv("ACC_CONTROL")
	accConnectHooks()
	AccRegister(AccPackage{Path: "runtime", Globals: accOwnGlobals})
	nodes := make(accNodes, 0, len(tasks))
	for _, t := range tasks {
		if t.state != 0 {
			continue
		}
		t.nfns--
		code := add(unsafe.Pointer(t), 8+uintptr(t.nfns)*goarch.PtrSize)
		(*(*func())(unsafe.Pointer(&code)))()
		accTasks[len(accTasks)-1] = t
		nodes = nodes.insert(&accNode{AccPackage: accPackages[len(accPackages)-1], task: t})
	}
	// The runtime calls back into this one.
	nodes.initWithImports(nodes.find("internal/godebug"))
	for _, n := range nodes {
		if n.Linked {
			nodes.initWithImports(n)
		}
	}
	if accRestore.active {
		return
	}
	nodes.initAsLinkerWould()
	for _, n := range nodes {
		n.init() // in a plugin, which has no main
	}
}

// accNodes is sorted as the linker sorts initialisation tasks.
type accNodes []*accNode

func (nodes accNodes) search(path string) int {
	low, high := 0, len(nodes)
	for low < high {
		if middle := (low + high) / 2; accTaskBefore(nodes[middle].Path, path) {
			low = middle + 1
		} else {
			high = middle
		}
	}
	return low
}

// accTaskBefore compares the symbols "PATH..inittask" of two packages.
func accTaskBefore(a, b string) bool {
	n := min(len(a), len(b))
	switch {
	case a[:n] != b[:n] || len(a) == len(b):
		return a < b
	case len(a) == n:
		return "..inittask" < b[n:]
	}
	return a[n:] < "..inittask"
}

func (nodes accNodes) find(path string) *accNode {
	if i := nodes.search(path); i < len(nodes) && nodes[i].Path == path {
		return nodes[i]
	}
	return nil
}

func (nodes accNodes) insert(n *accNode) accNodes {
	i := nodes.search(n.Path)
	nodes = append(nodes, nil)
	copy(nodes[i+1:], nodes[i:])
	nodes[i] = n
	return nodes
}

func (n *accNode) init() {
	if n.task != nil && n.task.nfns > 0 {
		doInit1(n.task)
	} else if n.task != nil {
		n.task.state = 2
	}
}

func (nodes accNodes) initWithImports(n *accNode) {
	if n == nil || n.task.state != 0 {
		return
	}
	for path, rest, _ := stringslite.Cut(n.Imports, " "); path != ""; path, rest, _ = stringslite.Cut(rest, " ") {
		nodes.initWithImports(nodes.find(path))
	}
	n.init()
}

// initAsLinkerWould initialises packages in the plain build's order. The
// linker's own order is different here, since it ignores packages that have
// nothing to initialise, and registering gives every package something.
func (nodes accNodes) initAsLinkerWould() {
	if nodes.find("main") == nil {
		return
	}
	nodes = append(accNodes(nil), nodes...).insert(&accNode{AccPackage: &AccPackage{Path: "runtime"}})
	var ready accNodes
	nodes.schedule(nodes.find("main"), &ready)
	for len(ready) > 0 {
		n := ready[0]
		ready = ready[1:]
		n.init()
		for _, next := range n.waiting {
			if next.waits--; next.waits == 0 {
				ready = ready.insert(next)
			}
		}
	}
}

func (nodes accNodes) schedule(n *accNode, ready *accNodes) {
	n.state = accIdle
	for path, rest, _ := stringslite.Cut(n.Imports, " "); path != ""; path, rest, _ = stringslite.Cut(rest, " ") {
		imported := nodes.find(path)
		if imported == nil {
			continue
		}
		if imported.state == accUnvisited {
			nodes.schedule(imported, ready)
		}
		if imported.state == accHasWork {
			imported.waiting = append(imported.waiting, n)
			n.waits++
		}
	}
	if n.waits > 0 || n.task == nil || n.task.nfns > 0 {
		n.state = accHasWork
		if n.waits == 0 {
			*ready = ready.insert(n)
		}
	}
}
