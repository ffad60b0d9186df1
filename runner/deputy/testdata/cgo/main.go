// Cgo makes system calls from C, on Go's threads and on one of its own that blocks every signal.
package main

/*
#include <dlfcn.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <unistd.h>

static void *append(void *unused) {
	sigset_t all;
	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, NULL);
	FILE *f = fopen("from-c", "a");
	fputs("a line\n", f);
	fclose(f);
	return NULL;
}

static int work(void) {
	pthread_t thread;
	pthread_create(&thread, NULL, append, NULL);
	pthread_join(thread, NULL);
	void *library = dlopen("libm.so.6", RTLD_NOW);
	double (*root)(double) = dlsym(library, "sqrt");
	printf("printed by C: %g\n", root(1764));
	dlclose(library);
	fflush(stdout);
	return getpid();
}
*/
import "C"

import (
	"fmt"
	"os"
	"os/user"
	"runtime"
	"sync"
)

func main() {
	pid := os.Getpid()
	for range 4 {
		fmt.Println("? move")
		os.Stdin.Read(make([]byte, 1))
		fmt.Println(int(C.work()) == pid)
		text, err := os.ReadFile("from-c")
		fmt.Printf("%q %v\n", text, err)
		fmt.Println(user.LookupId("0"))

		// C starts these threads too.
		var started, ended sync.WaitGroup
		started.Add(40)
		for range 40 {
			ended.Go(func() {
				runtime.LockOSThread()
				started.Done()
				started.Wait()
			})
		}
		ended.Wait()
	}
}
