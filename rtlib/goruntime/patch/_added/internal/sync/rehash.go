package sync

// accRehash rebuilds the trie in a restored process, where keys that hold
// addresses have new hashes. A Range that is under way keeps the old trie.
func (ht *HashTrieMap[K, V]) accRehash() {
	var fresh HashTrieMap[K, V]
	fresh.init()
	fresh.accAddAll(ht.root.Load())
	ht.seed = fresh.seed
	ht.root.Store(fresh.root.Load())
}

func (ht *HashTrieMap[K, V]) accAddAll(from *indirect[K, V]) {
	for i := range from.children {
		switch n := from.children[i].Load(); {
		case n == nil:
		case n.isEntry:
			for e := n.entry(); e != nil; e = e.overflow.Load() {
				ht.LoadOrStore(e.key, e.value)
			}
		default:
			ht.accAddAll(n.indirect())
		}
	}
}
