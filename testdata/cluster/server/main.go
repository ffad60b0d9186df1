// Server counts HTTP requests on loopback, and prints its address. Given that
// address it is instead the client, which checks every answer until a file named "stop" exists.
package main

import (
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"os"
	"strings"
	"sync"
)

func main() {
	if len(os.Args) > 1 {
		load(os.Args[1])
		return
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(listener.Addr())
	var mu sync.Mutex
	counts := make(map[string]int)
	log.Fatal(http.Serve(listener, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		mu.Lock()
		defer mu.Unlock()
		counts[r.URL.Path]++
		fmt.Fprint(w, counts[r.URL.Path], " ", string(body))
	})))
}

// load posts, since a client would silently repeat a GET that failed.
func load(address string) {
	var clients sync.WaitGroup
	for i := range 4 {
		client := &http.Client{Transport: &http.Transport{DisableKeepAlives: i%2 == 0}}
		body := strings.Repeat("x", 1<<(5*i))
		clients.Go(func() {
			for n := 1; ; n++ {
				response, err := client.Post(fmt.Sprint("http://", address, "/", i), "text/plain", strings.NewReader(body))
				if err != nil {
					log.Fatal(err)
				}
				answer, err := io.ReadAll(response.Body)
				if response.Body.Close(); err != nil || string(answer) != fmt.Sprint(n, " ", body) {
					log.Fatalf("request %d: got %.40q, %v", n, answer, err)
				}
				if n%10 == 0 {
					fmt.Print(".")
				}
				if _, err := os.Stat("stop"); err == nil {
					return
				}
			}
		})
	}
	clients.Wait()
}
