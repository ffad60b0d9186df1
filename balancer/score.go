package balancer

import "math"

// A scale is the load server's summary of a round. It turns loads into deviation
// scores: 50 is the mean, and 10 is one standard deviation.
type scale struct {
	mean, deviation float64
	// lightest is the level of the lightest host that has room.
	lightest float64
}

// leastDeviation keeps the noise among equal hosts from scoring as a difference.
const leastDeviation = 0.1

func scaleOf(nodes []*node) scale {
	s := scale{lightest: math.Inf(1)}
	var sum, squares float64
	for _, n := range nodes {
		sum, squares = sum+n.level, squares+n.level*n.level
		if n.Room > 0 {
			s.lightest = min(s.lightest, n.level)
		}
	}
	count := float64(len(nodes))
	s.mean = sum / count
	s.deviation = math.Sqrt(max(leastDeviation*leastDeviation, squares/count-s.mean*s.mean))
	return s
}

func (s scale) score(level float64) float64 { return 50 + 10*(level-s.mean)/s.deviation }

// threshold parts light hosts from heavy ones. It is the mean, unless swamped
// hosts have raised that far above the lightest, or full ones hold it below.
func (s scale) threshold() float64 {
	const rounding = 1e-9
	return s.score(min(max(s.mean, s.lightest), s.lightest+math.Ln2) + rounding)
}

// required is the score that a host must meet to be better for a job of n's, and still light.
func (s scale) required(n *node) float64 {
	return min(s.threshold(), s.score(math.Log((1-Margin)*n.stretch(n.threads))))
}

func (s scale) lightestLoad() float64 { return math.Exp(s.lightest) }
