// Pack writes folders into a zip archive whose bytes depend only on the files'
// names and contents.
//
// Usage: pack ARCHIVE FOLDER...
package main

import (
	"archive/zip"
	"bytes"
	"io/fs"
	"log"
	"os"
)

func main() {
	if len(os.Args) < 3 {
		log.Fatal("usage: pack ARCHIVE FOLDER...")
	}
	if err := pack(os.Args[1], os.Args[2:]); err != nil {
		log.Fatal(err)
	}
}

func pack(name string, folders []string) error {
	var data bytes.Buffer
	archive := zip.NewWriter(&data)
	add := func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		content, err := os.ReadFile(path)
		if err != nil {
			return err
		}
		// Uncompressed, a change to one file is a small delta for git.
		file, err := archive.CreateHeader(&zip.FileHeader{Name: path, Method: zip.Store})
		if err == nil {
			_, err = file.Write(content)
		}
		return err
	}
	for _, folder := range folders {
		if err := fs.WalkDir(os.DirFS("."), folder, add); err != nil {
			return err
		}
	}
	if err := archive.Close(); err != nil {
		return err
	}
	return os.WriteFile(name, data.Bytes(), 0o666)
}
