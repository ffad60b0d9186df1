package heap

import (
	"cmp"
	"slices"

	rt "github.com/acc/acc/rtlib/goruntime"
)

// A Stack is the stack of a stopped goroutine, into which its frames may point.
type Stack struct {
	Frames    []rt.StackFrame
	Low, High uintptr
	regions   []region // by address; found when the first pointer turns up
}

// A region is saved as one object. It is a variable that holds pointers, as
// the compiler records it for the collector, or all that lies between two such
// variables within a frame.
type region struct {
	rt.StackObject
	mark uint32
	plan *plan
}

// findRegions returns its scratch space, to be used again.
func (s *Stack) findRegions(scratch []rt.StackObject) []rt.StackObject {
	objects, frames := scratch[:0], s.Frames
	for i := range frames {
		objects = rt.StackObjects(&frames[i], objects)
		objects = append(objects, rt.StackObject{Address: frames[i].SP})
	}
	objects = append(objects, rt.StackObject{Address: s.High})
	Sort(objects, func(a, b rt.StackObject) int {
		return cmp.Or(cmp.Compare(a.Address, b.Address), cmp.Compare(a.Size, b.Size))
	})
	end := objects[0].Address
	s.regions = make([]region, 0, len(objects))
	for _, object := range objects {
		if object.Address > end {
			s.regions = append(s.regions, region{StackObject: rt.StackObject{Address: end, Size: object.Address - end}})
		}
		if object.Size > 0 {
			s.regions = append(s.regions, region{StackObject: object})
		}
		end = max(end, object.Address+object.Size)
	}
	return objects
}

// within compares a range with an address, for a binary search.
func within(start, size, address uintptr) int {
	if address-start < size {
		return 0
	}
	return cmp.Compare(start, address)
}

func (e *Encoder) stackAt(address uintptr) *Stack {
	i, found := slices.BinarySearchFunc(e.stacks, address, func(s *Stack, address uintptr) int { return within(s.Low, s.High-s.Low, address) })
	if !found {
		return nil
	}
	return e.stacks[i]
}

// stackRef writes a pointer, and reports true, if it points into a stack.
func (e *Encoder) stackRef(address uintptr, elem *plan, count uintptr) bool {
	s := e.stackAt(address)
	if s == nil {
		return false
	}
	if s.regions == nil {
		e.stackObjects = s.findRegions(e.stackObjects)
	}
	i, found := slices.BinarySearchFunc(s.regions, address, func(r region, address uintptr) int { return within(r.Address, r.Size, address) })
	if !found {
		return false
	}
	r := &s.regions[i]
	if r.mark == 0 && r.PointerBytes > 0 {
		r.plan = e.planOfUntyped(&r.StackObject, address, elem, count)
	}
	e.allocationRef(address, &rt.Object{Base: r.Address, Size: r.Size, Mark: &r.mark}, r.plan, elem)
	return true
}
