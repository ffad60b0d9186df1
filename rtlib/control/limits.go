package control

// LimitFollows reports whether a resource limit goes with a program that is away
// from home. The others stay with its deputy.
func LimitFollows(resource int) bool {
	const cpu, data, stack, resident, locked, addressSpace = 0, 2, 3, 5, 8, 9
	switch resource {
	case cpu, data, stack, resident, locked, addressSpace:
		return true
	}
	return false
}
