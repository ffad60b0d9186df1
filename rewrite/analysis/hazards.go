package analysis

import (
	"go/ast"
	"go/token"
	"go/types"
	"strings"

	"golang.org/x/tools/go/types/typeutil"
)

// A Hazard is something in the source that could delay or prevent a checkpoint.
type Hazard struct {
	At   token.Pos
	Text string
}

const (
	hazardSocket  = "a save is refused while this connection or listener is open"
	hazardProcess = "a save is refused while this child process runs"
	hazardAddress = "an address is kept as an integer, which a restore cannot update"
)

// hazardousCalls holds the warnings for calls, by the start of the callee's full name.
var hazardousCalls = []struct{ prefix, text string }{
	{"net.Dial", hazardSocket}, {"net.Listen", hazardSocket}, {"(*net.Dialer).Dial", hazardSocket}, {"(*net.ListenConfig).Listen", hazardSocket},
	{"crypto/tls.Dial", hazardSocket}, {"crypto/tls.Listen", hazardSocket},
	{"net/http.ListenAndServe", hazardSocket}, {"(*net/http.Server).ListenAndServe", hazardSocket},
	{"net/http.Get", hazardSocket}, {"net/http.Post", hazardSocket},
	{"(*net/http.Client).Do", hazardSocket}, {"(*net/http.Client).Get", hazardSocket}, {"(*net/http.Client).Post", hazardSocket},
	{"os/exec.Command", hazardProcess}, {"os.StartProcess", hazardProcess}, {"syscall.ForkExec", hazardProcess},
	{"syscall.Mmap", "a save is refused while a file is mapped into memory"},
	{"golang.org/x/sys/unix.Mmap", "a save is refused while a file is mapped into memory"},
	{"plugin.Open", "a save is refused once a plugin is loaded"},
	{"hash/maphash.Comparable", "a save is refused once a pointer has been hashed"},
	{"hash/maphash.WriteComparable", "a save is refused once a pointer has been hashed"},
}

// FindHazards returns the hazards of a package. It reports each kind once for each function.
func FindHazards(pkg *Package) (hazards []Hazard) {
	for _, file := range pkg.Files {
		for _, decl := range file.Decls {
			seen := map[string]bool{"": true}
			ast.PreorderStack(decl, nil, func(n ast.Node, stack []ast.Node) bool {
				if call, ok := n.(*ast.CallExpr); ok && !IsCgoGlue(pkg.Fset, file) {
					if text := pkg.hazardOf(call, stack); !seen[text] {
						hazards, seen[text] = append(hazards, Hazard{call.Pos(), text}), true
					}
				}
				return true
			})
		}
	}
	return hazards
}

func (p *Package) hazardOf(call *ast.CallExpr, stack []ast.Node) string {
	callee, _ := typeutil.Callee(p.Info, call).(*types.Func)
	switch {
	case p.yieldsAddress(call, callee):
		if p.isKept(stack) {
			return hazardAddress
		}
	case callee == nil:
	case callee.Name() == "_Cfunc__CMalloc" || callee.Name() == "_Cfunc_CString" || callee.Name() == "_Cfunc_CBytes" || callee.Name() == "_Cfunc_calloc":
		return "a save is refused while the program can reach this memory, which C owns"
	case strings.HasPrefix(callee.Name(), "_Cfunc_") && callee.Name() != "_Cfunc_free" && !strings.HasPrefix(callee.Name(), "_Cfunc_Go"):
		return "a stop waits until C returns, and what the C library remembers is not saved"
	default:
		for _, known := range hazardousCalls {
			if strings.HasPrefix(callee.FullName(), known.prefix) {
				return known.text
			}
		}
	}
	return ""
}

func (p *Package) yieldsAddress(call *ast.CallExpr, callee *types.Func) bool {
	if callee != nil {
		return callee.FullName() == "(reflect.Value).Pointer" || callee.FullName() == "(reflect.Value).UnsafeAddr"
	}
	return p.Info.Types[call.Fun].IsType() && IsKind(p.Info.TypeOf(call), types.Uintptr) && IsKind(p.Info.TypeOf(call.Args[0]), types.UnsafePointer)
}

// isKept reports whether an integer address outlives its expression. It does not if it
// is turned back into a pointer, compared, measured from another, or handed to the kernel.
func (p *Package) isKept(stack []ast.Node) bool {
	for i := len(stack) - 1; i >= 0; i-- {
		switch n := stack[i].(type) {
		case *ast.ParenExpr:
		case *ast.BinaryExpr:
			if n.Op.Precedence() == token.EQL.Precedence() || n.Op == token.SUB && p.Info.Types[n.Y].Value == nil || n.Op == token.REM || n.Op == token.AND {
				return false
			}
		case *ast.CallExpr:
			if callee := typeutil.Callee(p.Info, n); callee != nil && strings.Contains(strings.ToLower(callee.Name()), "syscall") {
				return false
			}
			if !p.Info.Types[n.Fun].IsType() || IsKind(p.Info.TypeOf(n), types.UnsafePointer) {
				return !IsKind(p.Info.TypeOf(n), types.UnsafePointer)
			}
		default:
			return true
		}
	}
	return false
}
