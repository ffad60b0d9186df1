package runtime

import (
	"internal/runtime/atomic"
	"unsafe"
)

// While the runner wants a profile, slices are this small, and each is put
// down to the stack on which it ran out. So the same run gives the same profile.
const (
	accProfileSlice = 4093 // a prime, so that it does not keep step with a loop
	accProfileBytes = 4093
)

// An accProfileSample is a control.Sample.
type accProfileSample struct {
	units, bytes uint64
	stack        [30]uint64
}

var accProfileLock mutex

// accRecord adds to the sample for the caller's stack, less skip frames.
func accRecord(skip int, units, bytes int64) {
	var pcs [len(accProfileSample{}.stack)]uintptr
	var stack [len(pcs)]uint64
	hash, depth := uint64(0), 0
	for _, pc := range pcs[:callers(skip+2, pcs[:])] {
		// An allocation is put down to the code that asked for it.
		if depth > 0 || !accInRuntime(findfunc(pc)) {
			stack[depth] = uint64(pc - firstmoduledata.text)
			hash, depth = (hash+stack[depth])*0x9e3779b97f4a7c15, depth+1
		}
	}
	table := unsafe.Slice((*accProfileSample)(accMeter.Samples), accMeter.SampleCount)
	sample := &table[0]
	lock(&accProfileLock)
	for probe := uint64(0); probe < 32 && depth > 0; probe++ {
		if s := &table[1+(hash>>32+probe)%uint64(len(table)-1)]; s.stack[0] == 0 || s.stack == stack {
			s.stack, sample = stack, s
			break
		}
	}
	sample.units += uint64(units)
	sample.bytes += uint64(bytes)
	unlock(&accProfileLock)
}

// AccUnits returns all the units that the program has used.
func AccUnits() uint64 {
	units, _ := accUnreported()
	return atomic.Load64(accMeter.Units) + uint64(units)
}
