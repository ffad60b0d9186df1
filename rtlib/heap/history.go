package heap

// A history is what both sides remember of the stream, so that it can be
// shorter, and so that a change in one place disturbs only the bytes near it.
type history struct {
	// integers holds the last value of each integer field; the next is written
	// as a difference. Fields that share an entry only take more bytes.
	integers [256]uint64
	// favourites are the distant objects that were last pointed to, the latest first.
	favourites [8]uint32
}

// integerEntry depends on nothing but layout, which the two sides are sure to share.
func integerEntry(size, offset uintptr) uint8 { return uint8((37*size + offset) / 8) }

func zigzag(x uint64) uint64   { return x<<1 ^ uint64(int64(x)>>63) }
func unzigzag(x uint64) uint64 { return x>>1 ^ -(x & 1) }

// An object this close is named by its distance alone, and pushes no favourite out.
const nearObjects = 64

// seenPayload names the object with that number, when newest is the last to have come.
func (h *history) seenPayload(number, newest uint32) uint64 {
	distance := newest - number
	if distance >= nearObjects {
		for i, favourite := range &h.favourites {
			if favourite == number {
				h.prefer(i, number)
				return uint64(i)
			}
		}
		h.prefer(len(h.favourites)-1, number)
	}
	return uint64(distance) + uint64(len(h.favourites))
}

// seenNumber is the inverse of seenPayload.
func (h *history) seenNumber(payload uint64, newest uint32) uint32 {
	if payload < uint64(len(h.favourites)) {
		h.prefer(int(payload), h.favourites[payload])
		return h.favourites[0]
	}
	distance := uint32(payload) - uint32(len(h.favourites))
	if distance >= nearObjects {
		h.prefer(len(h.favourites)-1, newest-distance)
	}
	return newest - distance
}

// prefer puts number first, and drops the favourite at i.
func (h *history) prefer(i int, number uint32) {
	for ; i > 0; i-- {
		h.favourites[i] = h.favourites[i-1]
	}
	h.favourites[0] = number
}
