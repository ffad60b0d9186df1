package rewrite

import (
	"errors"
	"fmt"
	"go/format"
	"io"
	"path/filepath"
	"strings"

	"github.com/acc/acc/rewrite/passes"
)

// Show prints the rewritten source of a package, or of one function of it.
func (v *Invocation) Show(w io.Writer) error {
	if len(v.Packages) == 0 || len(v.Packages) > 2 {
		return errors.New("usage: accbuild show [flags] PACKAGE [FUNC]")
	}
	all, err := v.load(v.Packages[:1], true)
	if err != nil {
		return err
	}
	if len(all) != 1 {
		return fmt.Errorf("%s names %d packages that are rewritten; show takes one", v.Packages[0], len(all))
	}
	l := all[0]
	result := passes.Rewrite(l.Package, l.sources, l.options)
	if len(v.Packages) == 2 {
		return showFunction(w, result, v.Packages[1])
	}
	for i, text := range result.Files {
		if text == nil {
			text = l.sources[i].Text
		}
		if err := printFormatted(w, filepath.Base(l.sources[i].Path), text); err != nil {
			return err
		}
	}
	return printFormatted(w, "added by accbuild", result.Added)
}

func showFunction(w io.Writer, result passes.Result, name string) error {
	// "(*T).m" and "T.m" are the same.
	wanted := strings.NewReplacer("(", "", ")", "", "*", "").Replace(name)
	found := false
	for _, unit := range result.Units {
		if unit.Name == wanted || strings.HasSuffix(unit.Name, "."+wanted) {
			found = true
			if err := printFormatted(w, unit.Name, []byte(unit.Text)); err != nil {
				return err
			}
		}
	}
	if !found {
		return fmt.Errorf("the package has no function %s; write a method as Type.Method", name)
	}
	return nil
}

func printFormatted(w io.Writer, title string, text []byte) error {
	formatted, err := format.Source(text)
	if err != nil {
		return fmt.Errorf("%s: %w", title, err)
	}
	_, err = fmt.Fprintf(w, "// ---- %s ----\n\n%s\n\n", title, strings.TrimSpace(string(formatted)))
	return err
}
