package runtime

import _ "unsafe" // for go:linkname

// The memory that the program has mapped through package syscall.
var accMapped struct {
	lock mutex
	list []accMapping
}

const accPageMask = 4095

// AccNoteMap records a successful mmap.
func AccNoteMap(address, size, protection, flags uintptr) {
	accEditMappings(address, size, func(accMapping) (accMapping, bool) { return accMapping{}, false })
	lock(&accMapped.lock)
	accMapped.list = append(accMapped.list, accMapping{address, (size + accPageMask) &^ accPageMask, protection, flags, protection&_PROT_WRITE != 0})
	unlock(&accMapped.lock)
}

// AccNoteUnmap records a successful munmap, and returns what was there.
func AccNoteUnmap(address, size uintptr) (protection, flags uintptr) {
	accEditMappings(address, size, func(m accMapping) (accMapping, bool) {
		protection, flags = m.Protection, m.Flags
		return m, false
	})
	return protection, flags
}

// AccNoteProtect records a successful mprotect.
func AccNoteProtect(address, size, protection uintptr) {
	accEditMappings(address, size, func(m accMapping) (accMapping, bool) {
		m.Protection, m.Touched = protection, m.Touched || protection&_PROT_WRITE != 0
		return m, true
	})
}

// accEditMappings changes or drops the parts of mappings that lie in a range.
func accEditMappings(start, size uintptr, edit func(accMapping) (accMapping, bool)) {
	end := (start + size + accPageMask) &^ accPageMask
	part := func(m accMapping, from, to uintptr) accMapping {
		m.Address, m.Size = from, to-from
		return m
	}
	lock(&accMapped.lock)
	list := accMapped.list
	for i := len(list) - 1; i >= 0; i-- {
		m := list[i]
		from, to := max(m.Address, start), min(m.Address+m.Size, end)
		if from >= to {
			continue
		}
		list[i] = list[len(list)-1]
		list = list[:len(list)-1]
		if m.Address < from {
			list = append(list, part(m, m.Address, from))
		}
		if to < m.Address+m.Size {
			list = append(list, part(m, to, m.Address+m.Size))
		}
		if edited, keep := edit(part(m, from, to)); keep {
			list = append(list, edited)
		}
	}
	accMapped.list = list
	unlock(&accMapped.lock)
}

//go:linkname accMappings
func accMappings() *[]accMapping { return &accMapped.list }
