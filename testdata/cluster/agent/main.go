// Agent travels to each host that is named. It stays on each until a file of that name exists.
package main

import (
	"context"
	"fmt"
	"os"
	"time"

	"github.com/acc/acc/rtlib"
)

func main() {
	var visited []string
	for _, host := range os.Args[1:] {
		if err := rtlib.GoTo(context.Background(), host); err != nil {
			fmt.Println(err)
			continue
		}
		visited = append(visited, host)
		fmt.Println("on", host, "after", len(visited)-1)
		for os.Remove(host) != nil {
			time.Sleep(5 * time.Millisecond)
		}
	}
	fmt.Println(visited)
}
