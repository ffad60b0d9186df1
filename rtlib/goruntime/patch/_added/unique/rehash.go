package unique

import (
	"internal/goarch"
	"runtime"
	"unsafe"
)

// accRehash rebuilds the trie in a restored process, where keys that hold
// addresses have new hashes.
func (m *canonMap[T]) accRehash() {
	if m.accEpoch.Load() == runtime.AccEpoch {
		return
	}
	m.accMu.Lock()
	if m.accEpoch.Load() != runtime.AccEpoch {
		root := newIndirectNode[T](nil)
		m.accAddAll(root, m.root.Load())
		m.root.Store(root)
		m.accEpoch.Store(runtime.AccEpoch)
	}
	m.accMu.Unlock()
}

func (m *canonMap[T]) accAddAll(root, from *indirect[T]) {
	for i := range from.children {
		switch n := from.children[i].Load(); {
		case n == nil:
		case n.isEntry:
			for e := n.entry(); e != nil; e = e.overflow.Load() {
				if key := e.key.Value(); key != nil {
					m.accAdd(root, &entry[T]{node: e.node, key: e.key, hash: m.hash(unsafe.Pointer(key), m.seed)})
				}
			}
		default:
			m.accAddAll(root, n.indirect())
		}
	}
}

func (m *canonMap[T]) accAdd(parent *indirect[T], e *entry[T]) {
	for shift := uint(8*goarch.PtrSize - nChildrenLog2); ; shift -= nChildrenLog2 {
		slot := &parent.children[(e.hash>>shift)&nChildrenMask]
		switch n := slot.Load(); {
		case n == nil:
			slot.Store(&e.node)
			return
		case n.isEntry:
			slot.Store(m.expand(n.entry(), e, e.hash, shift, parent))
			return
		default:
			parent = n.indirect()
		}
	}
}
