package heap

// A worklist holds the objects whose contents are still to come, and gives the
// newest first. It decides the order of the stream, so both sides must use it alike.
//
// A long list whose nodes point to something else too would leave one task
// behind for each node. So when the worklist is full it sets its newer half
// aside, with the rest of the list in it, until the older half is done.
type worklist struct {
	tasks []task
	aside [][]task
	spare [][]task
}

const longestWorklist = 1 << 14

func (w *worklist) push(t task) { w.tasks = append(w.tasks, t) }

// more reports whether pop has a task to give.
func (w *worklist) more() bool { return uint(len(w.tasks)-1) < longestWorklist || w.rearrange() }

// rearrange deals with a worklist that is empty or too long.
func (w *worklist) rearrange() (more bool) {
	if len(w.tasks) == 0 {
		n := len(w.aside)
		if n == 0 {
			return false
		}
		w.tasks = append(w.tasks, w.aside[n-1]...)
		w.aside, w.spare = w.aside[:n-1], append(w.spare, w.aside[n-1])
		return true
	}
	var half []task
	if n := len(w.spare); n > 0 {
		half, w.spare = w.spare[n-1], w.spare[:n-1]
	}
	keep := len(w.tasks) - longestWorklist/2
	w.tasks, w.aside = w.tasks[:keep], append(w.aside, append(half[:0], w.tasks[keep:]...))
	return true
}

func (w *worklist) pop() task {
	t := w.tasks[len(w.tasks)-1]
	w.tasks = w.tasks[:len(w.tasks)-1]
	return t
}

// worklists gives each large array or map a worklist of its own, which is
// emptied after every element. Otherwise all its elements would wait at once.
type worklists struct {
	worklist
	outer [deepestNesting]worklist
	depth int
}

const (
	manyElements   = 256
	deepestNesting = 16 // bounds the recursion
)

// nest starts a worklist for n elements, if they are many. If so, unnest must follow.
func (w *worklists) nest(n uintptr) bool {
	if n < manyElements || w.depth == deepestNesting {
		return false
	}
	w.worklist, w.outer[w.depth] = w.outer[w.depth], w.worklist
	w.depth++
	return true
}

func (w *worklists) unnest() {
	w.depth--
	w.worklist, w.outer[w.depth] = w.outer[w.depth], w.worklist
}
