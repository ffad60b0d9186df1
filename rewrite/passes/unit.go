package passes

import (
	"go/ast"
	"go/token"
	"go/types"
	"strconv"
	"strings"

	"github.com/dave/dst"
	"github.com/dave/dst/decorator"

	"github.com/acc/acc/rewrite/analysis"
	"github.com/acc/acc/rewrite/typenames"
	"github.com/acc/acc/rtlib/goruntime/patch"
)

// A unit is a function declaration, or a func literal in a package-level
// variable, with all the literals inside it.
type unit struct {
	*file
	root  ast.Node
	name  string
	tree  dst.Node
	notes map[dst.Node]*note
	names *typenames.Namer
	// failure is why the unit is being rewritten a second time, with no save points.
	failure string

	sized      map[ast.Expr]sizeCharge
	variables  map[*types.Var]*variable
	renamed    map[types.Object]string
	hoisted    map[*types.TypeName]bool
	parameters *types.TypeParamList
	count      int

	generated, hoistedTypes strings.Builder
	pinned                  []Pinned
}

// A note is what is known about a node of the tree.
type note struct {
	origin ast.Node
	at     token.Pos  // of a generated node that must keep a line number
	end    token.Pos  // of a body that defers, whose closing brace stands for the deferred calls
	typ    types.Type // of a generated expression

	variable *variable // that an identifier names, or that a type switch's clause declares
	declares bool
	stores   bool

	stop      analysis.Stop // of a call or receive
	savePoint *savePoint    // of an operation, and of the placeholder after it
	function  *function
	counted   bool      // a loop that pays for its trips at once
	movesOut  *variable // for a defer statement in a range over a function, the list that takes it
}

// A function is a declaration or a literal in the tree.
type function struct {
	plan    *analysis.Function // the outer one's, for the body of a range over a function
	node    dst.Node
	typ     *dst.FuncType
	body    *dst.BlockStmt
	outer   *function
	at, end token.Pos

	signature *types.Signature
	inputs    []*variable // the receiver and the parameters
	results   []*variable // if they have names
	saves     bool        // it gets save points
	guarded   bool
	defers    bool
	hasGoto   bool
}

// rewriteUnit returns the new text of a unit, or "" if it stays as it is.
func (f *file) rewriteUnit(root ast.Node) string {
	sized := f.findSizeCharges(root)
	if len(sized) == 0 && !f.changes(root) {
		if decl, ok := root.(*ast.FuncDecl); ok && f.Readable {
			offset := f.Fset.File(root.Pos()).Offset
			text := "// It is left as it is, and its callers pay for it.\n" + string(f.source.Text[offset(root.Pos()):offset(root.End())])
			f.result.Units = append(f.result.Units, Unit{patch.FuncName(decl), text})
		}
		return ""
	}
	u := &unit{file: f, root: root, sized: sized}
	text, err := u.rewrite()
	if err != nil {
		u = &unit{file: f, root: root, sized: sized, failure: err.Error()}
		if text, err = u.rewrite(); err != nil {
			panic(err) // with no save points, no type is named
		}
	}
	f.appended.WriteString(u.generated.String())
	f.added.appended.WriteString(u.hoistedTypes.String())
	f.result.Pinned = append(f.result.Pinned, u.pinned...)
	f.result.Units = append(f.result.Units, Unit{u.name, text + "\n" + u.generated.String() + u.hoistedTypes.String()})
	return text
}

func (f *file) changes(root ast.Node) bool {
	for n := range ast.Preorder(root) {
		if plan := f.Functions[n]; plan != nil && plan.Body != nil && (!plan.Small && !plan.Verbatim || f.Move && plan.NeedsFrame()) {
			return true
		}
	}
	return false
}

func (u *unit) rewrite() (text string, err error) {
	defer func() {
		if p := recover(); p != nil {
			unnameable, ok := p.(typenames.Unnameable)
			if !ok {
				panic(p)
			}
			err = unnameable
		}
	}()
	d := decorator.NewDecorator(u.Fset)
	if u.tree, err = d.DecorateNode(u.root); err != nil {
		return "", err
	}
	u.notes = make(map[dst.Node]*note, 2*len(d.Ast.Nodes))
	notes := make([]note, 0, len(d.Ast.Nodes))
	for node, origin := range d.Ast.Nodes {
		notes = append(notes, note{origin: origin})
		u.notes[node] = &notes[len(notes)-1]
	}
	u.name = "func"
	if decl, ok := u.root.(*ast.FuncDecl); ok {
		u.name = patch.FuncName(decl)
	}
	u.names = u.namer(u.localTypeName)

	u.bind()
	u.chargeSizes()
	for _, f := range u.functions() {
		u.charge(f)
		if f.saves {
			u.lowerRangeFuncs(f)
		}
	}
	functions := u.functions()
	u.findCaptures()
	for _, f := range functions {
		u.lower(f)
		u.finish(f)
	}
	return u.print(u.tree), nil
}

// functions returns the unit's functions, inner ones first.
func (u *unit) functions() (all []*function) {
	var visit func(root dst.Node, outer *function)
	visit = func(root dst.Node, outer *function) {
		f := u.about(root).function
		f.outer = outer
		dst.Inspect(f.body, func(n dst.Node) bool {
			if literal, ok := n.(*dst.FuncLit); ok {
				visit(literal, f)
				return false
			}
			return true
		})
		all = append(all, f)
	}
	visit(u.tree, nil)
	return all
}

var nothingKnown note

// about returns the note on n, which must not be changed.
func (u *unit) about(n dst.Node) *note {
	if known := u.notes[n]; known != nil {
		return known
	}
	return &nothingKnown
}

// annotate returns the note on n, for changing.
func (u *unit) annotate(n dst.Node) *note {
	if u.notes[n] == nil {
		u.notes[n] = &note{}
	}
	return u.notes[n]
}

// noted gives a new node a note.
func noted[N dst.Node](u *unit, n N, with note) N {
	u.notes[n] = &with
	return n
}

// clone copies a tree along with its notes.
func clone[N dst.Node](u *unit, original N) N {
	var notes []*note
	dst.Inspect(original, func(n dst.Node) bool {
		notes = append(notes, u.notes[n])
		return true
	})
	duplicate := dst.Clone(original).(N)
	dst.Inspect(duplicate, func(n dst.Node) bool {
		if notes[0] != nil {
			u.notes[n] = notes[0]
		}
		notes = notes[1:]
		return true
	})
	return duplicate
}

// value returns what the type checker says of an expression that was in the source.
func (u *unit) value(e dst.Expr) types.TypeAndValue {
	origin, _ := u.about(e).origin.(ast.Expr)
	return u.Info.Types[origin]
}

func (u *unit) typeOf(e dst.Expr) types.Type {
	switch n := u.about(e); {
	case n.typ != nil:
		return n.typ
	case n.variable != nil:
		return n.variable.typ
	case n.origin != nil:
		return u.Info.TypeOf(n.origin.(ast.Expr))
	}
	if parenthesised, ok := e.(*dst.ParenExpr); ok {
		return u.typeOf(parenthesised.X)
	}
	return nil
}

// position returns where n was in the source, if it is known.
func (u *unit) position(n dst.Node) token.Pos {
	if known := u.about(n); known.at.IsValid() || known.origin == nil {
		return known.at
	}
	return u.about(n).origin.Pos()
}

// fresh returns a name that is new in the unit.
func (u *unit) fresh(hint string) string {
	u.count++
	return u.prefix + hint + strconv.Itoa(u.count)
}
