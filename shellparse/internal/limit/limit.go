// Package limit bounds the time and memory that the analysis of one action can take.
//
// A hard limit ends the analysis with a panic of type [Exceeded], which the caller reports as an
// effect. A soft limit makes the analysis less precise, and it goes on.
package limit

import "fmt"

// Hard limits.
const (
	LineBytes   = 2 << 20
	Separators  = 150_000 // in one line or script: each can cost the parser 300 bytes
	ScriptBytes = 1 << 20
	ValueBytes  = 4 << 20 // of one variable or one command's output
	Fields      = 100_000 // from one command's words
	Effects     = 50_000

	textBytes = 64 << 20 // of all that is expanded or parsed
	depth     = 200      // of nested statements, calls and wrappers
	steps     = 300_000  // statements run, over all branches
)

// Soft limits.
const (
	States       = 12      // branches that are followed separately; more are merged
	Unrolled     = 500     // iterations of a loop that are followed one by one
	Alternatives = 20_000  // values that one word may stand for
	Entries      = 100_000 // folder entries read
	SourceBytes  = 400     // of a command quoted in an effect
)

// Soft limits past which a script is followed coarsely, and those that hold then.
const (
	PreciseBytes = 32 << 10
	PreciseSteps = 4000 // statements of scripts, over all branches

	CoarseStates       = 2
	CoarseChoices      = 3 // of a variable where branches meet
	CoarseUnrolled     = 8
	coarseAlternatives = 32
	RepeatedSteps      = 30 // in a call of a function that is followed each time
)

// Exceeded is the panic that unwinds the analysis, which is deeply recursive and has nothing to clean up.
type Exceeded string

// Exceed ends the analysis. The format describes the limit, and has one verb for its value.
func Exceed(format string, limit int) {
	panic(Exceeded(fmt.Sprintf(format, limit)))
}

// A Budget counts the work done on one action.
type Budget struct {
	// Coarse is set while a script is followed coarsely.
	Coarse bool

	steps, depth, bytes int
}

// Alternatives returns how many values one word may stand for.
func (b *Budget) Alternatives() int {
	if b.Coarse {
		return coarseAlternatives
	}
	return Alternatives
}

// Descend counts one step at one more level of nesting. Call the result on leaving that level.
func (b *Budget) Descend() (leave func()) {
	b.descend()
	return func() { b.depth-- }
}

// descend is apart so that Descend is inlined, and its result needs no allocation.
func (b *Budget) descend() {
	if b.steps++; b.steps > steps {
		Exceed("more than %d commands to follow", steps)
	}
	if b.depth++; b.depth > depth {
		Exceed("nesting more than %d deep", depth)
	}
}

// Spend counts text that was made or parsed.
func (b *Budget) Spend(bytes int) {
	if bytes > ValueBytes {
		Exceed("a value of more than %d MB", ValueBytes>>20)
	}
	if b.bytes += bytes; b.bytes > textBytes {
		Exceed("more than %d MB of expanded text", textBytes>>20)
	}
}
