// Package away lays out the memory through which a program that runs away from
// home hands its system calls to the relay on the same host.
//
// A thread takes a free slot, fills it in, writes the slot's number to the bell
// and waits for the slot to be done. The relay reads and writes the memory that
// the arguments point to by itself, so the program knows nothing about any call
// but whether it is local.
//
// shared.go is also compiled into package runtime, which explains the names.
package away
