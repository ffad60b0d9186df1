package rewrite

import (
	"cmp"
	"fmt"
	"go/token"
	"io"
	"os"
	"path/filepath"
	"slices"

	"github.com/acc/acc/rewrite/analysis"
	"github.com/acc/acc/rewrite/passes"
)

// Check lists what in the named packages could delay or prevent a checkpoint.
// It passes over the standard library, so "all" means the program and its modules.
func (v *Invocation) Check(w io.Writer) error {
	v.Features = AllFeatures
	all, err := v.load(v.Packages, false)
	if err != nil {
		return err
	}
	type finding struct {
		at   token.Position
		text string
	}
	var findings []finding
	for _, l := range all {
		hazards := analysis.FindHazards(l.Package)
		for _, pinned := range passes.Rewrite(l.Package, l.sources, l.options).Pinned {
			hazards = append(hazards, analysis.Hazard{At: pinned.At, Text: "a stop waits until " + pinned.Name + " returns, since " + pinned.Reason})
		}
		for _, hazard := range hazards {
			findings = append(findings, finding{l.position(hazard.At), hazard.Text})
		}
	}
	slices.SortStableFunc(findings, func(a, b finding) int {
		return cmp.Or(cmp.Compare(a.at.Filename, b.at.Filename), cmp.Compare(a.at.Line, b.at.Line))
	})
	here, _ := os.Getwd() // without it, the paths stay absolute
	for _, f := range findings {
		if relative, err := filepath.Rel(here, f.at.Filename); err == nil && filepath.IsLocal(relative) {
			f.at.Filename = relative
		}
		if _, err := fmt.Fprintf(w, "%s:%d: %s\n", f.at.Filename, f.at.Line, f.text); err != nil {
			return err
		}
	}
	return nil
}
