// A syntax highlighter: embedded XML, a backtracking regexp engine, and that engine's clock goroutine.
package main

import (
	"crypto/sha256"
	_ "embed"
	"fmt"
	"log"

	"github.com/alecthomas/chroma/v2/quick"
)

//go:embed main.go
var source string

func main() {
	for _, language := range []string{"go", "c", "python", "rust", "javascript", "markdown", "sql", "haskell"} {
		for _, format := range []string{"html", "terminal256", "json"} {
			hash := sha256.New()
			if err := quick.Highlight(hash, source, language, format, "monokai"); err != nil {
				log.Fatal(err)
			}
			fmt.Printf("%s %s %.8x\n", language, format, hash.Sum(nil))
		}
	}
}
