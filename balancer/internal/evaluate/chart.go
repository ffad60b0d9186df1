package main

import (
	"bytes"
	"fmt"

	"github.com/acc/acc/balancer/sim"
)

// A panel plots series against the cluster's size.
type panel struct {
	title string
	// ticks label the vertical axis from bottom to top, spaced by scale.
	ticks []float64
	scale func(float64) float64
	lines []series
}

func linear(x float64) float64 { return x }

// pens are the strokes of the series, in colours that colour-blind readers can tell apart.
var pens = map[string]string{
	sim.NoMigration.Name: `stroke="#d55e00"`,
	sim.LeastLoaded.Name: `stroke="#e69f00"`,
	sim.Probed.Name:      `stroke="#e69f00" stroke-dasharray="6 4"`,
	sim.TwoChoices.Name:  `stroke="#cc79a7"`,
	sim.RingAlone.Name:   `stroke="#56b4e9"`,
	sim.Default.Name:     `stroke="#0072b2" stroke-width="3.5"`,
	sim.Oracle.Name:      `stroke="#009e73"`,
	"bound":              `stroke="#555" stroke-dasharray="2 4"`,
}

// The layout, in pixels.
const (
	panelWidth, left, right = 320, 50, 20
	top, bottom, height     = 40, 400, 510
	keyWidth                = 230
)

// chart draws panels side by side above one key, as SVG.
func chart(panels ...panel) []byte {
	var svg bytes.Buffer
	fmt.Fprintf(&svg, `<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 %d %d" font-family="sans-serif" font-size="13" fill="#222" stroke-width="2">`+"\n", panelWidth*len(panels), height)
	svg.WriteString(`<rect width="100%" height="100%" fill="#fff"/>` + "\n")
	keyed := make(map[string]bool)
	for i, p := range panels {
		p.draw(&svg, i*panelWidth)
		for _, line := range p.lines {
			if !keyed[line.name] {
				x, y := left+len(keyed)%4*keyWidth, bottom+70+len(keyed)/4*22
				fmt.Fprintf(&svg, `<path d="M%d %dh28" %s/><text x="%d" y="%d">%s</text>`+"\n", x, y-4, pens[line.name], x+36, y, line.name)
				keyed[line.name] = true
			}
		}
	}
	svg.WriteString("</svg>\n")
	return svg.Bytes()
}

func (p panel) draw(svg *bytes.Buffer, offset int) {
	const width = panelWidth - left - right
	low, high := p.scale(p.ticks[0]), p.scale(p.ticks[len(p.ticks)-1])
	x := func(size int) int { return offset + left + size*width/(len(sizes)-1) }
	y := func(value float64) float64 { return bottom - (p.scale(value)-low)/(high-low)*(bottom-top) }

	fmt.Fprintf(svg, `<text x="%d" y="%d" font-weight="bold">%s</text>`+"\n", x(0), top-16, p.title)
	for _, tick := range p.ticks {
		fmt.Fprintf(svg, `<path d="M%d %.1fh%d" stroke="#ddd" stroke-width="1"/>`, x(0), y(tick), width)
		fmt.Fprintf(svg, `<text x="%d" y="%.1f" text-anchor="end">%g</text>`+"\n", x(0)-8, y(tick)+4, tick)
	}
	for i, hosts := range sizes {
		fmt.Fprintf(svg, `<text x="%d" y="%d" text-anchor="middle">%d</text>`+"\n", x(i), bottom+20, hosts)
	}
	fmt.Fprintf(svg, `<text x="%d" y="%d" text-anchor="middle">hosts</text>`+"\n", x(0)+width/2, bottom+38)
	for _, line := range p.lines {
		fmt.Fprintf(svg, `<polyline fill="none" %s points="`, pens[line.name])
		for i, value := range line.values {
			fmt.Fprintf(svg, "%d,%.1f ", x(i), y(value))
		}
		svg.WriteString(`"/>` + "\n")
	}
}
