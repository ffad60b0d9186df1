// Evaluate compares the balancing policies in the simulator. It prints the tables
// of docs/balancer.md, and writes that page's chart to the file that it is given.
package main

import (
	"fmt"
	"log"
	"math"
	"os"
	"strings"

	"github.com/acc/acc/balancer"
	"github.com/acc/acc/balancer/sim"
)

var sizes = []int{4, 16, 64, 256, 1024, 4096}

// hostsInAll makes small clusters run with many seeds.
const hostsInAll = 1024

// A series is a row of a table, and a line in the chart. It has a value for each size.
type series struct {
	name   string
	values []float64
}

// results holds each policy's result at each size.
type results map[string][]sim.Result

func main() {
	if len(os.Args) != 2 {
		log.Fatal("usage: evaluate CHART.svg")
	}
	all := make(results)
	for _, p := range sim.Policies {
		for _, hosts := range sizes {
			all[p.Name] = append(all[p.Name], sim.Evaluate(p, hosts, hostsInAll))
		}
	}
	movers := []sim.Policy{sim.TwoChoices, sim.RingAlone, sim.Default}
	slowdown := all.measure(sim.Result.Slowdown, sim.Policies...)
	moves := all.measure(sim.Result.MovesPerJob, append(movers, sim.Oracle)...)
	messages := append(all.measure(sim.Result.MessagesPerSearch, movers...), bySize("bound", func(i int) float64 { return balancer.Bound(sizes[i]) }))

	printTable("mean slowdown", 2, slowdown)
	printTable("weighted by length", 2, all.measure(sim.Result.WeightedSlowdown, sim.Policies...))
	printTable("99th percentile", 1, all.measure(func(r sim.Result) float64 { return r.Percentile(99) }, sim.Policies...))
	printTable("the default's excess, as a part of", 2, []series{
		all.excess("least-loaded placement's, over the oracle", sim.LeastLoaded, true),
		all.excess("least-loaded placement's, over 1", sim.LeastLoaded, false),
		all.excess("probed placement's, over the oracle", sim.Probed, true),
	})
	printTable("moves for each job", 2, moves)
	printTable("messages for each search", 1, messages)
	printTable("messages for each operation", 1, all.measure(sim.Result.MessagesPerOperation, sim.RingAlone, sim.Default))

	picture := chart(
		panel{"Mean slowdown (log scale above 1)", []float64{1.05, 1.1, 1.25, 1.5, 2, 3, 5, 10, 15}, func(x float64) float64 { return math.Log(x - 1) }, slowdown},
		panel{"Moves for each job", []float64{0, 0.5, 1, 1.5}, linear, moves},
		panel{"Messages for each search", []float64{0, 40, 80, 120, 160}, linear, messages},
	)
	if err := os.WriteFile(os.Args[1], picture, 0o666); err != nil {
		log.Fatal(err)
	}
}

func bySize(name string, value func(size int) float64) series {
	s := series{name: name}
	for i := range sizes {
		s.values = append(s.values, value(i))
	}
	return s
}

func (r results) measure(value func(sim.Result) float64, policies ...sim.Policy) (rows []series) {
	for _, p := range policies {
		rows = append(rows, bySize(p.Name, func(i int) float64 { return value(r[p.Name][i]) }))
	}
	return rows
}

// excess compares the default's mean slowdown with a rival's, each less the oracle's or less 1.
func (r results) excess(name string, rival sim.Policy, overOracle bool) series {
	return bySize(name, func(i int) float64 {
		floor := 1.0
		if overOracle {
			floor = r[sim.Oracle.Name][i].Slowdown()
		}
		return (r[sim.Default.Name][i].Slowdown() - floor) / (r[rival.Name][i].Slowdown() - floor)
	})
}

func printTable(title string, decimals int, rows []series) {
	fmt.Print("| ", title, " |")
	for _, hosts := range sizes {
		fmt.Print(" ", hosts, " |")
	}
	fmt.Println("\n|---|" + strings.Repeat("--:|", len(sizes)))
	for _, row := range rows {
		fmt.Print("| ", row.name, " |")
		for _, value := range row.values {
			fmt.Printf(" %.*f |", decimals, value)
		}
		fmt.Println()
	}
	fmt.Println()
}
