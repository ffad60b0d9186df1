// Package rtlib lets a program divide its resources among work that it does
// not trust to behave, and lets a computation save or move itself.
//
// A [Domain] is a group of goroutines with limits of its own. It is given a
// [ResSet], whose members are split from those of its parent. When it passes a
// limit, panics or is killed, it ends alone, and the rest of the program goes on.
//
//	d, err := rtlib.Go(ctx, "query", rtlib.Limits{rtlib.Memory: 10 << 20, rtlib.Fuel: 1e9}, runQuery)
//	if err != nil {
//		return err
//	}
//	return d.Wait() // nil, or a *Status that says how it ended
//
// Domains share the program's memory, and exchange values over ordinary channels.
// This controls resources, and is no security sandbox: code in a domain can
// read and change whatever other code can, and can exit the process.
//
// The package works in programs that accbuild has built. Under go build it
// compiles, and its functions return [ErrNotInstrumented].
package rtlib
