package time

import "runtime"

// accInDomain makes the function of a timer run in the domain that set the timer, or not at all.
func accInDomain(f func()) func() {
	domain := runtime.AccTimerDomain(f)
	if domain == nil {
		return f
	}
	return func() {
		if runtime.AccMoveTo(domain) {
			f()
		}
	}
}
