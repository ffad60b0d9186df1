package rewrite

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"go/version"
	"os"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"strconv"

	"github.com/acc/acc/rewrite/gotool"
	"github.com/acc/acc/rewrite/passes"
	"github.com/acc/acc/rtlib"
	"github.com/acc/acc/rtlib/goruntime/patch"
)

// A compilation is one run of the compiler.
type compilation struct {
	*session
	command *gotool.Command
	path    string
	imports *gotool.ImportConfig
	files   []patch.File
	changed []bool
}

// errOwnFault marks a package that Go accepts and acc cannot build.
var errOwnFault = errors.New("this is a fault in acc; please report it with the output of accbuild show")

func (s *session) compile(original *gotool.Command) error {
	// The process is short-lived, and nearly all that it allocates stays live.
	debug.SetGCPercent(400)
	c := &compilation{session: s, command: original.Clone(), path: original.Value("p")}
	var output bytes.Buffer
	err := c.prepare()
	if err == nil {
		err = c.run(c.command.Tool, c.command.Arguments(), &output, &output)
	}
	if err == nil {
		_, err = os.Stdout.Write(output.Bytes())
		return errors.Join(err, gotool.TrimTypeNames(c.command.Value("o"), passes.TypeSuffix))
	}
	// If the package is at fault, the compiler says it best.
	if plain := s.run(original.Tool, original.Arguments(), os.Stdout, os.Stderr); plain != nil {
		return plain
	}
	if output.Len() > 0 {
		return fmt.Errorf("%s does not compile once rewritten:\n%s%w", c.path, &output, errOwnFault)
	}
	return fmt.Errorf("%s: %v", c.path, err) //nolint:errorlint // it must not pass for the tool's own report
}

// prepare changes the command to compile the rewritten package.
func (c *compilation) prepare() (err error) {
	standard := c.command.Has("std")
	if standard && c.command.Has("coveragecfg") && patch.InRuntime(c.path) {
		return errors.New("-coverpkg names Go's runtime, which accbuild cannot build with coverage; name your own packages")
	}
	if c.imports, err = gotool.ReadImportConfig(c.command.Value("importcfg")); err != nil {
		return err
	}
	if err := c.readFiles(standard); err != nil {
		return err
	}
	if !standard || !patch.InRuntime(c.path) {
		c.imports.Supply(c.Archives, "runtime", agentPath)
		if err := c.rewrite(standard); err != nil {
			return err
		}
	}
	if language := c.command.Value("lang"); language != "" && version.Compare(language, "go1.21") < 0 {
		// Generated code needs generics. A later version would change what loop variables mean.
		c.command.Set("lang", "go1.21")
	}
	if isLinked(c.path) {
		c.command.Remove("race")
	}
	if standard && patch.NeedsOptimising(c.path) {
		c.command.Remove("N")
		c.command.Remove("l")
	}
	return c.writeFiles()
}

func (c *compilation) readFiles(standard bool) error {
	var originals [][]byte
	for _, name := range c.command.Files {
		text, err := os.ReadFile(name)
		if err != nil {
			return err
		}
		c.files, originals = append(c.files, patch.File{Name: absolute("", name), Text: text}), append(originals, text)
	}
	var added []patch.File
	if standard {
		var err error
		build := patch.Build{GOOS: cmp.Or(os.Getenv("GOOS"), runtime.GOOS), GOARCH: targetArch(), Metered: c.Features.charges(), Memory: c.Features.Memory, Move: c.Features.Move, Linked: rtlib.Linked}
		if added, err = patch.Apply(c.path, c.files, build); err != nil {
			return err
		}
	}
	for _, file := range added {
		c.files = append(c.files, patch.File{Name: filepath.Join(filepath.Dir(c.files[0].Name), file.Name), Text: file.Text})
	}
	c.changed = make([]bool, len(c.files))
	for i := range c.files {
		if i >= len(originals) || !bytes.Equal(originals[i], c.files[i].Text) {
			c.changed[i] = true
		}
	}
	return nil
}

func targetArch() string { return cmp.Or(os.Getenv("GOARCH"), runtime.GOARCH) }

func (c *compilation) rewrite(standard bool) (err error) {
	assembly, err := gotool.AssemblyFunctions(c.command.Value("symabis"))
	if err != nil {
		return err
	}
	pkg, sources, err := typeCheck(c.path, c.command.Value("lang"), targetArch(), c.files, c.imports)
	if err != nil {
		return err
	}
	pkg.Standard, pkg.Assembly, pkg.KeepFrames = standard, assembly, c.command.Has("race")
	options := c.options(c.path, standard)
	if options.Embedded, err = readEmbedded(c.command.Value("embedcfg")); err != nil {
		return err
	}
	if c.path == "main" {
		options.Imports = []string{agentPath}
	}
	defer func() {
		if p := recover(); p != nil {
			err = fmt.Errorf("%v\n%s%w", p, debug.Stack(), errOwnFault)
		}
	}()
	result := passes.Rewrite(pkg, sources, options)
	for i, text := range result.Files {
		if text != nil {
			c.files[i].Text, c.changed[i] = text, true
		}
	}
	c.files = append(c.files, patch.File{Name: "acc_generated.go", Text: result.Added})
	c.changed = append(c.changed, true)
	return nil
}

func (s *session) options(path string, standard bool) passes.Options {
	if isLinked(path) {
		return passes.Options{Linked: true}
	}
	f := s.Features
	return passes.Options{Charge: f.charges() && (!standard || !f.NoStandard), Move: f.Move, Reference: f.Reference}
}

// writeFiles writes the changed files, each under its old base name, by which the compiler knows cgo's.
func (c *compilation) writeFiles() error {
	dir, err := workDir(c.command)
	if err != nil {
		return err
	}
	c.command.Files = append(c.command.Files, make([]string, len(c.files)-len(c.command.Files))...)
	taken := map[string]bool{}
	for i, file := range c.files {
		if !c.changed[i] {
			continue
		}
		base := filepath.Base(file.Name)
		if taken[base] {
			base = strconv.Itoa(i) + base
		}
		taken[base], c.command.Files[i] = true, filepath.Join(dir, base)
		text := append([]byte("//line "+file.Name+":1:1\n"), bytes.TrimPrefix(file.Text, []byte("\ufeff"))...)
		if err := os.WriteFile(c.command.Files[i], text, 0o666); err != nil {
			return err
		}
	}
	c.command.Set("trimpath", dir+"=>;"+c.command.Value("trimpath"))
	c.command.Set("importcfg", filepath.Join(dir, "importcfg"))
	return c.imports.Write(c.command.Value("importcfg"))
}
