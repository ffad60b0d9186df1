package goruntime

import "unsafe"

// Moving between CPUs.

//go:linkname Initialise runtime.accInitialise
func Initialise(nthPackage int, whole bool)

//go:linkname FindCall runtime.accFindCall
func FindCall(entry uintptr, name string, line int32) uintptr

//go:linkname RawName runtime.accRawName
func RawName(number int32) string

//go:linkname LayOutAgain reflect.accLayOutAgain
func LayOutAgain(closure unsafe.Pointer, isMethod bool)

// Types whose values a restore on another CPU adjusts.
const (
	FileStat     = "os.fileStat"
	ReflectValue = "reflect.Value"
	MadeFuncImpl = "reflect.makeFuncImpl"
	MethodValue  = "reflect.methodValue"
)
