package exithook

// AccHooks returns the list of hooks, so that it can be saved.
func AccHooks() *[]Hook { return &hooks }
