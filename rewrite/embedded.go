package rewrite

import (
	"encoding/json"
	"fmt"
	"os"
)

// readEmbedded returns the content of the files that a package embeds, given the compiler's -embedcfg.
func readEmbedded(config string) (map[string][]byte, error) {
	if config == "" {
		return nil, nil
	}
	text, err := os.ReadFile(config)
	if err != nil {
		return nil, err
	}
	var listed struct{ Files map[string]string }
	if err := json.Unmarshal(text, &listed); err != nil {
		return nil, fmt.Errorf("%s: %w", config, err)
	}
	files := map[string][]byte{}
	for name, path := range listed.Files {
		if files[name], err = os.ReadFile(path); err != nil {
			return nil, err
		}
	}
	return files, nil
}
