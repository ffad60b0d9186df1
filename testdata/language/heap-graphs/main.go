// Hazard: random graphs in which objects are reached by many kinds of pointer.
// Each round writes through some and reads through all, so a move that parts
// two aliases, or joins two objects, changes the sum. The argument is the seed.
package main

import (
	"fmt"
	"math/rand/v2"
	"os"
	"reflect"
	"strconv"
	"sync/atomic"
	"unsafe"
	"weak"
)

// A view is one way to an integer that others may lead to as well.
type view interface{ cell() *int }

type (
	direct  struct{ p *int }
	raw     struct{ p unsafe.Pointer }
	slice   []int
	spare   []int // the cell lies past its length
	array   struct{ p *[1]int }
	text    string
	closure func() *int
	boxed   struct{ value any }
	keyed   map[any]int
	valued  map[string]view
	queue   chan view
	shared  struct{ p atomic.Pointer[int] }
	mirror  struct{ value reflect.Value }
	weakly  struct {
		p    weak.Pointer[int]
		keep view
	}
	generic[T view] struct{ inner [2]T }
)

func (v direct) cell() *int     { return v.p }
func (v raw) cell() *int        { return (*int)(v.p) }
func (v slice) cell() *int      { return &v[0] }
func (v spare) cell() *int      { return &v[:1][0] }
func (v array) cell() *int      { return &v.p[0] }
func (v text) cell() *int       { return (*int)(unsafe.Pointer(unsafe.StringData(string(v)))) }
func (v closure) cell() *int    { return v() }
func (v boxed) cell() *int      { return v.value.(view).cell() }
func (v valued) cell() *int     { return v["only"].cell() }
func (v *shared) cell() *int    { return v.p.Load() }
func (v mirror) cell() *int     { return v.value.Addr().Interface().(*int) }
func (v weakly) cell() *int     { return v.p.Value() }
func (v generic[T]) cell() *int { return v.inner[1].cell() }

func (v keyed) cell() (p *int) {
	for key := range v {
		p = key.(direct).p
	}
	*p += v[direct{p}] - 1 // the key must still be found
	return p
}

func (v queue) cell() *int {
	inner := <-v
	v <- inner
	return inner.cell()
}

// A node mixes cells with edges, which may form cycles.
type node struct {
	flag  byte
	value int
	edges []view
	next  *node
}

func (n *node) cell() *int { return &n.value }

var (
	random  *rand.Rand
	global  [8]int
	literal = []int{1, 2, 3}
	static  = &node{value: 4}
	nodes   = []*node{static}
)

func pick[T any](list []T) *T { return &list[random.IntN(len(list))] }

// fresh returns a view of new or static memory, of any size class.
func fresh() view {
	size := 1 + random.IntN(1<<random.IntN(14))
	switch random.IntN(8) {
	case 0:
		return direct{new(int)}
	case 1:
		return direct{pick(make([]int, size))}
	case 2:
		return direct{pick(global[:])}
	case 3:
		return direct{pick(literal)}
	case 4:
		var captured int
		return closure(func() *int { return &captured })
	case 5:
		made := reflect.StructOf([]reflect.StructField{{Name: "P", Type: reflect.TypeFor[*int]()}, {Name: "F" + strconv.Itoa(size%4), Type: reflect.TypeFor[int]()}})
		return mirror{reflect.New(made).Elem().Field(1)}
	case 6:
		return *pick(nodes)
	}
	n := pick(make([]node, 1+size/8))
	n.next, nodes = *pick(nodes), append(nodes, n)
	return n
}

// another returns a new way to the cell of v.
func another(v view) view {
	p := v.cell()
	switch random.IntN(15) {
	case 0:
		return raw{unsafe.Pointer(p)}
	case 1:
		return slice(unsafe.Slice(p, 1))
	case 2:
		return spare(unsafe.Slice(p, 1)[:0])
	case 3:
		return array{(*[1]int)(unsafe.Slice(p, 1))}
	case 4:
		return text(unsafe.String((*byte)(unsafe.Pointer(p)), 8))
	case 5:
		return closure(v.cell)
	case 6:
		return boxed{v}
	case 7:
		return keyed{direct{p}: 1}
	case 8:
		return valued{"only": v}
	case 9:
		q := make(queue, 1+random.IntN(3))
		q <- v
		return q
	case 10:
		s := new(shared)
		s.p.Store(p)
		return s
	case 11:
		return mirror{reflect.ValueOf(p).Elem()}
	case 12:
		return weakly{weak.Make(p), v}
	case 13:
		return generic[view]{[2]view{nil, v}}
	}
	return direct{p}
}

func main() {
	seed, _ := strconv.ParseUint(append(os.Args, "0")[1], 10, 64)
	random = rand.New(rand.NewPCG(seed, 0))
	views := []view{fresh()}
	for round := range 30 {
		for range 100 {
			views = append(views, fresh(), another(*pick(views)))
			n := *pick(nodes)
			n.edges = append(n.edges, another(*pick(views)))
			*pick(views) = another(*pick(views)) // so that some objects are left with only odd pointers
			*(*pick(views)).cell() = random.Int()
		}
		sum, distinct := 0, map[*int]bool{}
		read := func(v view) { sum, distinct[v.cell()] = sum*31+*v.cell(), true }
		for _, v := range views {
			read(v)
		}
		for _, n := range nodes {
			for _, edge := range n.edges {
				read(edge)
			}
			if n.next != nil {
				read(n.next)
			}
		}
		fmt.Println(round, len(distinct), sum)
	}
}
