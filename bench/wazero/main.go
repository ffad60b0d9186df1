// Wazero runs a wasip1 program so that it can be interrupted at any moment,
// which is how a host bounds a guest's CPU time. It is a module of its own so
// that only those who ask for the comparison download wazero.
//
// Usage: wazero compile|run CACHE MODULE [ARGS]
package main

import (
	"context"
	"crypto/rand"
	"errors"
	"log"
	"os"

	"github.com/tetratelabs/wazero"
	"github.com/tetratelabs/wazero/imports/wasi_snapshot_preview1"
	"github.com/tetratelabs/wazero/sys"
)

func main() {
	if len(os.Args) < 4 {
		log.Fatal("usage: wazero compile|run CACHE MODULE [ARGS]")
	}
	err := host(context.Background(), os.Args[1] == "run", os.Args[2], os.Args[3:])
	if exit, ok := errors.AsType[*sys.ExitError](err); ok {
		os.Exit(int(exit.ExitCode()))
	} else if err != nil {
		log.Fatal(err)
	}
}

func host(ctx context.Context, run bool, cacheDir string, args []string) error {
	code, errCode := os.ReadFile(args[0])
	dir, errDir := os.Getwd()
	cache, errCache := wazero.NewCompilationCacheWithDir(cacheDir)
	if err := errors.Join(errCode, errDir, errCache); err != nil {
		return err
	}
	runtime := wazero.NewRuntimeWithConfig(ctx, wazero.NewRuntimeConfig().WithCloseOnContextDone(true).WithCompilationCache(cache))
	module, err := runtime.CompileModule(ctx, code)
	if err != nil || !run {
		return err
	}
	wasi_snapshot_preview1.MustInstantiate(ctx, runtime)
	_, err = runtime.InstantiateModule(ctx, module, wazero.NewModuleConfig().
		WithArgs(args...).WithEnv("PWD", dir).WithFSConfig(wazero.NewFSConfig().WithDirMount("/", "/")).
		WithStdout(os.Stdout).WithStderr(os.Stderr).WithRandSource(rand.Reader).
		WithSysNanotime().WithSysWalltime().WithSysNanosleep())
	return err
}
