package cmd_test

import (
	"flag"
	"net"
	"testing"
)

var withSlurm = flag.Bool("slurm", false, "also test against a real Slurm, as make test-slurm does")

func TestSlurm(t *testing.T) {
	if !*withSlurm {
		t.Skip("it needs root and Slurm: run make test-slurm")
	}
	interfaces, err := net.Interfaces()
	if err != nil {
		t.Fatal(err)
	}
	for _, i := range interfaces {
		if i.Flags&net.FlagUp != 0 && i.Flags&net.FlagLoopback == 0 {
			t.Fatalf("%s is up: run this in a network namespace of its own, as make test-slurm does", i.Name)
		}
	}
	runScripts(t, "testdata/slurm")
}
