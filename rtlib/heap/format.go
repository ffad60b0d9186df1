// Package heap writes out everything that a program's variables reach, and
// builds it again in another process. It runs with the world stopped, so it
// must neither block nor panic.
//
// The unit is the whole allocation: the runtime records each one's type, so a
// pointer of any kind, unsafe or interior, is an object and an offset. Both
// sides walk depth-first on a stack of their own, in the same order, so the
// stream needs no addresses and no index. Variables on a goroutine's stack come
// back in the heap.
//
// A value is written field by field: pointer-free bytes as they are, an integer
// among pointers as the difference from the last in its place, and each pointer
// as a reference. A reference is a number, its tag:
//
//	payload<<4 | interior<<3 | kind
//
// followed by what its kind says, and then by an offset if interior is set.
package heap

type refKind uint64

const (
	refControl  refKind = iota // the payload is one of the controls below
	refObject                  // a new object of the type with that symbol; its fields follow later
	refArray                   // the same, and then the number of elements
	refBytes                   // a new object of that size with no pointers; its bytes follow at once
	refSeen                    // an object that has come already, as the history names it
	refSymbol                  // what that symbol names
	refFragment                // unnamed static data of that type, then its place and number of elements
	refMap                     // a new map; its entries follow later

	kindMask     = 7
	interiorBit  = 8
	payloadShift = 4
)

const (
	controlNil     = iota
	controlAddress // an address that is the same in every process
	controlClosure // a reference to a closure without pointers, then one to its code
	controlDefine  // the next symbol's definition, then the reference proper
	controlStatic  // a place in the executable that has no name
	controlWeak    // the weak handle of the static variable that the next reference points to
)

// A symbol names something that is not an object. The executable's own types
// and functions are written by name, and with their place in it as a shortcut
// that a restore checks against the name. The build for another CPU is told
// what each place has become.
type symbolKind uint64

const (
	symbolGlobal symbolKind = iota
	symbolCode
	symbolFuncValue
	symbolType
	symbolItab
	symbolBound    // one of the objects that both sides were given
	symbolShared   // what a word of a global points to
	symbolMadeType // made by package reflect, and written as its structure
)

// A task is an object whose contents are still to come.
type task struct {
	address uintptr
	plan    *plan // nil for a map
	count   uintptr
}
