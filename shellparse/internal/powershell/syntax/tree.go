package syntax

// A Node is a statement or an expression. Any statement may stand where a value is wanted.
type Node interface{ isNode() }

type node struct{}

func (node) isNode() {}

// A Span is a range of bytes in the code.
type Span struct{ Start, End int }

// A Block is a script, a function's body or a script block.
type Block struct {
	node
	// Span is that of the text between the braces.
	Span
	Params []Param
	// Attributes is the text of those before `param`, in lower case.
	Attributes string
	// End holds the statements of a block that has no named parts.
	Begin, Process, End []Node
}

// A Param is a parameter of a block.
type Param struct {
	Name, Type string
	Default    Node
	Attributes []Attribute
}

// An Attribute is a note such as [Parameter(Position = 0)]. Its name, and those of its arguments, are in lower case.
type Attribute struct {
	Name  string
	Args  []Node
	Named map[string]Node
}

// A Clause is a condition or a pattern, with the statements that it guards.
type Clause struct {
	Test Node
	Body []Node
}

// Statements.
type (
	// If has a clause for `if` and for each `elseif`.
	If struct {
		node
		Clauses []Clause
		Else    []Node
	}
	// Loop is `for`, `while` or `do`. Any of its three parts may be nil.
	Loop struct {
		node
		Label            string
		Init, Test, Step Node
		Body             []Node
		BodyFirst        bool
	}
	// ForEach is the `foreach` statement.
	ForEach struct {
		node
		Label    string
		Variable *Variable
		In       Node
		Body     []Node
	}
	// Switch has the first letter of each of its flags in Flags.
	Switch struct {
		node
		Label, Flags string
		Subject      Node
		Clauses      []Clause
		Default      []Node
	}
	// Try does not keep the types that each catch names.
	Try struct {
		node
		Body, Finally []Node
		Catches       [][]Node
	}
	// Trap handles the errors of the statements around it.
	Trap struct {
		node
		Body []Node
	}
	// Function defines a function, a filter or a method.
	Function struct {
		node
		Name string
		Body *Block
	}
	// Class defines a class or an enum. Values are the initial ones of its properties.
	Class struct {
		node
		Name    string
		Bases   []string
		Methods []*Function
		Values  []Node
	}
	// Using is `using namespace`, `using module` or `using assembly`.
	Using struct {
		node
		Kind string
		Name Node
	}
	// Jump is return, exit, throw, break or continue. Value may be nil.
	Jump struct {
		node
		Keyword string
		Value   Node
	}
	// Chain is pipelines with && and || between them. OnSuccess tells which stands before each of Rest.
	Chain struct {
		node
		First     Node
		Rest      []Node
		OnSuccess []bool
	}
	// Background is a statement that ends in &.
	Background struct {
		node
		Job Node
	}
	// Pipeline has one stage or more. Only the first may be an expression.
	Pipeline struct {
		node
		Stages []Stage
	}
	// Assign has the operator that stands before its "=", if any.
	Assign struct {
		node
		Span
		Target, Value Node
		Operator      string
	}
)

// A Stage is a command or an expression, with its redirections.
type Stage struct {
	Span
	Node      Node
	Redirects []Redirect
}

// A Redirect sends a stream, named by a digit or a star, to a file. With no Target it merges it into the output.
type Redirect struct {
	Start   int
	Stream  byte
	Appends bool
	Target  Node
}

// A Command calls a function, a cmdlet, a script or a program.
type Command struct {
	node
	// Dotted is set if it runs in the caller's scope.
	Dotted bool
	Name   Argument
	Args   []Argument
}

// An Argument is a parameter, a value, or both as in -Name:value.
type Argument struct {
	Span
	// Parameter has no dash. It is "-" for the "--" that ends the parameters.
	Parameter string
	Value     Node
	Splat     bool
	// Verbatim is set for the rest of the line after --%.
	Verbatim bool
}

// Expressions.
type (
	// String is a constant. Bare is set if it has no quotes.
	String struct {
		node
		Text string
		Bare bool
	}
	// Template is a string with variables or subexpressions in it.
	Template struct {
		node
		Parts []Node
		Bare  bool
	}
	// Number keeps its text, which is what a program gets.
	Number struct {
		node
		Text string
	}
	// Variable has what stands before a colon, in lower case, in Scope: a scope or a drive.
	Variable struct {
		node
		Scope, Name string
	}
	// Array is values with commas between them. Gaps has the text between each two, for an argument.
	Array struct {
		node
		Items []Node
		Gaps  []string
	}
	// Paren is a pipeline in parentheses.
	Paren struct {
		node
		Inner Node
	}
	// Sub is $(…), or @(…) if AsArray is set.
	Sub struct {
		node
		Body    []Node
		AsArray bool
	}
	// Hash is @{…}.
	Hash struct {
		node
		Keys, Values []Node
	}
	// Type is a type's name in brackets.
	Type struct {
		node
		Name string
	}
	// Cast converts a value.
	Cast struct {
		node
		Type    string
		Operand Node
	}
	// Unary has its operator in lower case, and with no dash before a word.
	Unary struct {
		node
		Operator string
		Operand  Node
		Postfix  bool
	}
	// Binary has its operator as Unary does.
	Binary struct {
		node
		Operator    string
		Left, Right Node
	}
	// Ternary is `test ? then : else`.
	Ternary struct {
		node
		Test, Then, Else Node
	}
	// Member reads a property, or calls a method.
	Member struct {
		node
		Span
		Of, Name     Node
		Static, Call bool
		Args         []Node
	}
	// Index is of[at].
	Index struct {
		node
		Of, At Node
	}
)
