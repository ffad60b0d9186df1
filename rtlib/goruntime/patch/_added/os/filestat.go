package os

import (
	"syscall"
	"unsafe"
)

// accStatPadding gives a fileStat the same size on every CPU, so that a restore can convert it in place.
type accStatPadding [152 - unsafe.Sizeof(syscall.Stat_t{})]byte
