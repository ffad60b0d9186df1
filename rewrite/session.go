package rewrite

import (
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/google/renameio/v2"
	"golang.org/x/term"
	"golang.org/x/tools/go/packages"

	"github.com/acc/acc/rewrite/gotool"
	"github.com/acc/acc/rtlib"
)

// A session is what each run of accbuild as a -toolexec needs to know. It is
// kept in a file in the build cache, which later builds use again.
type session struct {
	// ID joins the compiler's version in the keys of the go command's cache.
	ID       string
	Features Features
	// Wrapper is the user's own -toolexec.
	Wrapper []string
	// LinkedDir holds the sources of the packages that are linked into programs.
	LinkedDir string
	// Archives holds those packages and their imports, compiled, by import path.
	Archives map[string]string
	// Linked lists those packages' files, imports first.
	Linked []linkedPackage

	path, executable string
}

type linkedPackage struct {
	Path  string
	Files []string
}

const (
	sourcePath = "github.com/acc/acc/rtlib"
	// linkedPath replaces sourcePath, so that a program may use any version of this module too.
	linkedPath = "acc.linked"
	agentPath  = linkedPath + "/agent"
)

func digest(parts ...any) string {
	return fmt.Sprintf("%x", sha256.Sum256(fmt.Appendf(nil, "%q", parts)))[:24]
}

// prepare returns the session for a build with a PGO profile, or with none.
func (t *toolchain) prepare(features Features, profile string) (*session, error) {
	executable, err := os.Executable()
	if err != nil {
		return nil, err
	}
	self, err := gotool.ContentID(executable)
	if err != nil {
		return nil, err
	}
	flags, profileText := t.flags.shared(), []byte(nil)
	if profile != "" {
		if profileText, err = os.ReadFile(profile); err != nil {
			return nil, fmt.Errorf("-pgo: %w", err)
		}
		flags = append(flags, "-pgo="+profile)
	}
	var settings []string
	for _, name := range compileEnv {
		settings = append(settings, t.env[name])
	}
	cache, wrapper := filepath.Join(t.env["GOCACHE"], "acc"), splitQuoted(t.flags.value("toolexec"))
	s := &session{
		Features: features, Wrapper: wrapper, LinkedDir: filepath.Join(cache, "linked-"+linkedDigest()), executable: executable,
		path: filepath.Join(cache, digest(self, features.String(), settings, flags, profileText, wrapper)+".json"),
	}
	if kept, err := loadSession(s.path); err == nil && kept.complete() {
		kept.executable = executable
		return kept, nil
	}
	if term.IsTerminal(int(os.Stderr.Fd())) {
		fmt.Fprintln(os.Stderr, "accbuild: preparing the standard library for these settings; later builds will be quicker")
	}
	if err := s.build(t, self, flags); err != nil {
		return nil, err
	}
	return s, nil
}

func loadSession(path string) (*session, error) {
	text, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	s := &session{path: path}
	return s, json.Unmarshal(text, s)
}

// complete reports whether the go command's cache still has all that the session names.
func (s *session) complete() bool {
	for _, archive := range s.Archives {
		if _, err := os.Stat(archive); err != nil {
			return false
		}
	}
	_, err := os.Stat(s.LinkedDir)
	return err == nil && s.Archives[agentPath] != ""
}

func (s *session) save() error {
	text, err := json.Marshal(s)
	if err != nil {
		return err
	}
	return renameio.WriteFile(s.path, text, 0o644)
}

func (s *session) toolexecFlag() string {
	return "-toolexec=" + quoteWord(s.executable) + " " + ToolexecVerb + " " + quoteWord(s.path)
}

// build compiles the runtime, which every rewritten package imports, and then the agent.
func (s *session) build(t *toolchain, self string, flags []string) error {
	if err := s.unpackLinked(); err != nil {
		return fmt.Errorf("cannot write to the build cache: %w", err)
	}
	// Until it is whole the session has a name of its own, since other builds may be making it too.
	final := s.path
	s.path = fmt.Sprintf("%s.%d", final, os.Getpid())
	defer func(partial string) { _ = os.Remove(partial) }(s.path) // a leftover is harmless

	load := func(mode packages.LoadMode, pattern string, extra ...string) ([]*packages.Package, error) {
		config := &packages.Config{Mode: packages.NeedName | packages.NeedFiles | packages.NeedImports | packages.NeedDeps | mode,
			Dir: s.LinkedDir, Env: t.ownModuleEnv(), BuildFlags: append(extra, flags...)}
		roots, err := packages.Load(config, pattern)
		var all []*packages.Package
		for p := range packages.Postorder(roots) {
			if all = append(all, p); len(p.Errors) > 0 {
				err = cmp.Or(err, errors.New(p.Errors[0].Msg))
			}
		}
		return all, err
	}
	// The go command does not know that every package now depends on the runtime.
	runtime, err := load(0, "runtime")
	if err != nil {
		return err
	}
	variant := t.flags.words(func(f goFlag) bool {
		return f.perPackage() && f.pattern() != "" && !strings.HasPrefix(f.pattern(), ".")
	})
	for _, p := range runtime {
		variant = append(variant, p.GoFiles...)
	}
	s.ID, s.Archives = digest(self, s.Features.String(), variant), map[string]string{}

	for _, pattern := range []string{"runtime", agentPath} {
		if err := s.save(); err != nil {
			return err
		}
		built, err := load(packages.NeedExportFile, pattern, s.toolexecFlag())
		if err != nil {
			return err
		}
		for _, p := range built {
			if p.ExportFile != "" {
				s.Archives[p.PkgPath] = p.ExportFile
			}
			if isLinked(p.PkgPath) {
				s.Linked = append(s.Linked, linkedPackage{p.PkgPath, p.GoFiles})
			}
		}
	}
	s.path = final
	return s.save()
}

func isLinked(path string) bool { return strings.HasPrefix(path, linkedPath+"/") }

// eachLinkedFile visits the embedded sources, as a module of their own.
func eachLinkedFile(visit func(name string, text []byte) error) error {
	if err := visit("go.mod", []byte("module "+linkedPath+"\n\ngo 1.26\n")); err != nil {
		return err
	}
	return fs.WalkDir(rtlib.Linked, ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() || strings.HasSuffix(name, "_test.go") {
			return err
		}
		text, err := rtlib.Linked.ReadFile(name)
		if err != nil {
			return err
		}
		return visit(name, []byte(strings.ReplaceAll(string(text), sourcePath, linkedPath)))
	})
}

func linkedDigest() (sum string) {
	_ = eachLinkedFile(func(name string, text []byte) error { // embedded files can always be read
		sum = digest(sum, name, sha256.Sum256(text))
		return nil
	})
	return sum
}

func (s *session) unpackLinked() error {
	if _, err := os.Stat(s.LinkedDir); err == nil {
		return nil
	}
	if err := os.MkdirAll(filepath.Dir(s.LinkedDir), 0o777); err != nil {
		return err
	}
	partial := fmt.Sprintf("%s.%d", s.LinkedDir, os.Getpid())
	err := eachLinkedFile(func(name string, text []byte) error {
		path := filepath.Join(partial, name)
		return errors.Join(os.MkdirAll(filepath.Dir(path), 0o777), os.WriteFile(path, text, 0o666))
	})
	if err == nil {
		if err = os.Rename(partial, s.LinkedDir); errors.Is(err, fs.ErrExist) {
			err = nil // another build was quicker
		}
	}
	return errors.Join(err, os.RemoveAll(partial))
}
