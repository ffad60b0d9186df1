package remote

import (
	"encoding/json"
	"fmt"
	"os"
	"syscall"
)

// GuestCommand is the accrun command that calls Main.
const GuestCommand = "guest"

// Main makes this process a guest. Its daemon gives it the stay on standard
// input, and as its next descriptors the lines and its own executable.
func Main(binaries Cache) error {
	const firstLine = 3
	var stay Stay
	if err := json.NewDecoder(os.Stdin).Decode(&stay); err != nil {
		return fmt.Errorf("only the daemon may start a guest: %w", err)
	}
	var lines [Lines]*os.File
	for i := range lines {
		syscall.CloseOnExec(firstLine + i)
		lines[i] = os.NewFile(uintptr(firstLine+i), "line")
	}
	_ = syscall.Close(firstLine + len(lines))
	_ = os.WriteFile("/proc/self/comm", []byte("accrun"), 0) // in place of a descriptor's number
	return Host(stay, lines, binaries)
}
