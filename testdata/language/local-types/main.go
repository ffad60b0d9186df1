// Hazard: types declared inside functions that stop, as reflection, fmt and the runtime's errors see them.
package main

import (
	"encoding/json"
	"fmt"
	"reflect"
	"strings"
)

type box[T any] struct{ Value T }

func describe(values ...any) {
	for _, value := range values {
		t := reflect.TypeOf(value)
		fmt.Printf("%T %q %q %+v %#v\n", value, t.Name(), t.PkgPath(), value, value)
		for i := 0; t.Kind() == reflect.Struct && i < t.NumField(); i++ {
			field := t.Field(i)
			fmt.Println("\t", field.Name, field.PkgPath, field.Type, field.Anonymous, field.Tag)
		}
	}
}

func plain(h uint64) any {
	const size = 2
	type point struct{ X, y int }
	type Named struct {
		Label string `json:"label"`
	}
	type alias = point
	type node struct {
		point
		*Named
		next  *node
		cells [size]alias
	}
	type viaAlias struct{ alias }
	type stringer interface{ fmt.Stringer }
	n := node{point: point{1, 2}, Named: &Named{"a"}}
	h = spin(h, 100_000)
	text, err := json.Marshal(n)
	fmt.Println(string(text), err, h, reflect.ValueOf(n).FieldByName("point"), reflect.TypeFor[stringer]())
	n.Named = nil
	describe(n, viaAlias{}, []point{}, map[point]func(node){}, struct{ point }{})
	fmt.Println(reflect.SliceOf(reflect.TypeOf(n.point)) == reflect.TypeFor[[]point](),
		reflect.MapOf(reflect.TypeOf(n.point), reflect.TypeOf(0)) == reflect.TypeFor[map[point]int](),
		reflect.ArrayOf(size, reflect.TypeOf(n.point)) == reflect.TypeOf(n.cells),
		reflect.TypeOf(n).ConvertibleTo(reflect.TypeFor[struct {
			point
			*Named
			next  *node
			cells [size]point
		}]()))
	fmt.Println(strings.Replace(fmt.Sprintf("%T", box[point]{}), "·1", "", 1)) // see docs/limits.md
	return n.point
}

func generic[K comparable, V any](key K, value V) any {
	type entry struct {
		key   K
		value V
	}
	type count int
	e := entry{key, value}
	spin(0, 100_000)
	describe(e, count(1), []entry{e})
	return e
}

func sameName(other any) {
	type point struct{ X, y int }
	defer func() { fmt.Println(recover()) }()
	spin(0, 100_000)
	_ = other.(point)
}

func main() {
	var last [2]any
	for round := range uint64(8) {
		now := [2]any{plain(round), generic("k", 1.5)}
		fmt.Println(now == last, now[1] == generic(1, 1.5))
		sameName(now[0])
		last = now
	}
}

func spin(h uint64, n int) uint64 {
	for range n {
		h = h*6364136223846793005 + 1442695040888963407
	}
	return h
}
