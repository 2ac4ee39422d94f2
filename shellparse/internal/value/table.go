package value

import (
	"encoding/binary"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/progent-guard/guard/shellparse/internal/limit"
)

// A Shape bounds what an unknown value can be. Shapes are ordered from the narrowest to the widest,
// and zero is that of a known value.
type Shape int

// The shapes.
const (
	Name     Shape = iota + 1 // one word with no slash: a date, a process id
	Subpath                   // a relative path with no ".."
	Variable                  // the value of a variable that guard's process lacks, and so probably empty
	Any
)

// A Taint names a secret that a value would disclose.
type Taint struct {
	Kind TaintKind
	// Name is the path, the variable or the command.
	Name string
	// Plain is set for a value of a confidential file that is no secret itself.
	Plain bool
}

// A TaintKind says where a secret comes from.
type TaintKind int

// The kinds of taint. A deferred one stands for a disclosure that was taken off the effect that
// read the secret, and must be reported as soon as the value goes where the analysis cannot follow.
const (
	FromFile TaintKind = iota
	FromVariable
	FromEnvironment // a dump of all variables
	DeferredFile
	DeferredOutput
)

// A Namer is a kind of local program whose output may be the name of a file.
type Namer int

// The kinds, from the one whose names can be relied on least.
const (
	Toolchain  Namer = iota + 1 // it knows where its tools are, but also where the user's settings are
	OwnProgram                  // one of the project's, or one that is not described
)

// An Unknown is what is known about an unknown value.
type Unknown struct {
	Shape Shape
	// Downloaded is set if it comes from the network.
	Downloaded bool
	// Unread is set for the content of a file that is too large to read, or is a pipe or a device.
	Unread bool
	// FromLine is set if it arose in the action's own line, not in a script.
	FromLine bool
	// Namer is set if it is made of nothing but the output of such programs.
	Namer Namer
	// ManyProcesses is set if it comes from a listing of processes that are not all the project's own.
	ManyProcesses bool
	Taints        []Taint
	// Choices are the values that it may be, where they can be listed.
	Choices []string
	// Address is the real text of a confidential value that may name a target. Only [Table.Reveal] uses it.
	Address string

	// several is set if it may be any number of the choices, one a line.
	several bool
	// compute evaluates a lazy value.
	compute func() string
}

// A Table holds the unknown values of one analysis.
type Table struct {
	budget   *limit.Budget
	unknowns []Unknown
	interned map[internKey]string
}

type internKey struct {
	shape                                            Shape
	downloaded, unread, fromLine, processes, several bool
	namer                                            Namer
	lists                                            string
}

// NewTable returns an empty table that charges the text it makes to a budget.
func NewTable(budget *limit.Budget) *Table {
	return &Table{budget: budget, interned: map[internKey]string{}}
}

// New returns the placeholder for an unknown value. Equal ones share it, so that loops reach a fixed point.
func (t *Table) New(u Unknown) string {
	key := internKey{u.Shape, u.Downloaded, u.Unread, u.FromLine, u.ManyProcesses, u.several, u.Namer, ""}
	if len(u.Taints)+len(u.Choices)+len(u.Address) > 0 {
		key.lists = u.lists()
	}
	placeholder, ok := t.interned[key]
	if !ok {
		placeholder = t.add(u)
		t.interned[key] = placeholder
	}
	return placeholder
}

// lists encodes the parts of an unknown value that cannot be compared.
func (u Unknown) lists() string {
	b := make([]byte, 0, 128)
	add := func(kind byte, text string) {
		b = append(binary.AppendUvarint(append(b, kind), uint64(len(text))), text...)
	}
	for _, taint := range u.Taints {
		add(byte(taint.Kind), taint.Name)
	}
	for _, choice := range u.Choices {
		add('c', choice)
	}
	add('a', u.Address)
	return string(b)
}

func (t *Table) add(u Unknown) string {
	t.unknowns = append(t.unknowns, u)
	r := firstPlaceholder + rune(len(t.unknowns))
	if r > lastPlaceholder {
		limit.Exceed("more than %d unknown values", lastPlaceholder-firstPlaceholder)
	}
	return string(r)
}

// Lazy returns the placeholder for a value that is costly to compute, such as the result of a walk.
// Until [Table.Force] needs it, it is the unknown value u.
func (t *Table) Lazy(u Unknown, compute func() string) string {
	var result *string
	u.compute = func() string {
		if result == nil {
			result = new(t.Force(compute()))
		}
		return *result
	}
	return t.add(u)
}

// Force evaluates the lazy parts of a value.
func (t *Table) Force(text string) string {
	return ReplaceUnknown(text, func(placeholder string) string {
		compute := t.First(placeholder).compute
		if compute == nil {
			return placeholder
		}
		computed := compute()
		t.budget.Spend(len(computed))
		return computed
	})
}

// First describes the unknown part that a value starts with. It is zero if the value starts otherwise.
func (t *Table) First(text string) Unknown {
	r, _ := utf8.DecodeRuneInString(text)
	if !isPlaceholder(r) {
		return Unknown{}
	}
	if i := int(r - firstPlaceholder - 1); i >= 0 && i < len(t.unknowns) {
		return t.unknowns[i]
	}
	return Unknown{Shape: Any}
}

// Summary joins what is known about all unknown parts of the values. It lists no choices.
func (t *Table) Summary(texts ...string) Unknown {
	var sum Unknown
	for _, text := range texts {
		if strings.IndexByte(text, placeholderByte) < 0 {
			continue
		}
		for at := IndexUnknown(text); at >= 0; at = IndexUnknown(text) {
			part := t.First(text[at:])
			text = text[at+len(Top):]
			if sum.Shape == 0 || part.Namer < sum.Namer {
				sum.Namer = part.Namer
			}
			sum.Shape = max(sum.Shape, part.Shape)
			sum.Downloaded = sum.Downloaded || part.Downloaded
			sum.Unread = sum.Unread || part.Unread
			sum.FromLine = sum.FromLine || part.FromLine
			sum.ManyProcesses = sum.ManyProcesses || part.ManyProcesses
			for _, taint := range part.Taints {
				if !slices.Contains(sum.Taints, taint) {
					sum.Taints = append(sum.Taints, taint)
				}
			}
		}
	}
	return sum
}

// Shape returns the widest shape among a value's unknown parts.
func (t *Table) Shape(text string) Shape { return t.Summary(text).Shape }

// AsSeveralWords returns a value that may be a command with its arguments, but is no longer the name of one file.
func (t *Table) AsSeveralWords(text string) string {
	return ReplaceUnknown(text, func(part string) string {
		u := t.First(part)
		if u.Namer <= Toolchain || u.compute != nil {
			return part
		}
		u.Namer = Toolchain
		return t.New(u)
	})
}

// OneOf returns a value that is one of the choices.
func (t *Table) OneOf(choices []string) string {
	if len(choices) > 1 {
		choices = slices.Clone(choices)
		slices.Sort(choices)
		choices = slices.Compact(choices)
	}
	switch len(choices) {
	case 0:
		return t.choice(nil, false)
	case 1:
		return choices[0]
	}
	return t.choice(choices, false)
}

// Map returns a value that is what convert makes of one of the choices.
func (t *Table) Map(choices []string, convert func(string) string) string {
	results := make([]string, len(choices))
	for i, choice := range choices {
		results[i] = convert(choice)
	}
	return t.OneOf(results)
}

// SomeOf returns a value that is any number of the choices, in any order.
func (t *Table) SomeOf(choices []string) string { return t.choice(choices, true) }

// SomeLines is [Table.SomeOf] for a program's output, which ends in a newline.
func (t *Table) SomeLines(lines []string) string {
	if len(lines) == 0 {
		return ""
	}
	return t.SomeOf(lines) + "\n"
}

func (t *Table) choice(choices []string, several bool) string {
	u := t.Summary(choices...)
	u.Shape, u.Choices, u.several = Any, choices, several
	return t.New(u)
}

// Join returns a value that covers two, as where branches meet. It widens if they are too many to list.
func (t *Table) Join(a, b string) string {
	choices := t.Each(a, b)
	if len(choices) > 4*limit.States {
		return t.Widen(a, b)
	}
	return t.OneOf(choices)
}

// Widen returns a value that covers two successive values of a variable in a loop, and all later ones.
func (t *Table) Widen(a, b string) string {
	isCounter := func(text string) bool {
		_, err := strconv.Atoi(text)
		return err == nil || t.Shape(text) == Name && len(text) == len(Top)
	}
	u := t.Summary(a, b)
	if u.Shape = Any; isCounter(a) && isCounter(b) {
		u.Shape = Name
	}
	return t.New(u)
}

// Alternatives returns each value that text may be. Past a limit, its choices stay unknown.
func (t *Table) Alternatives(text string) []string {
	if Known(text) {
		return []string{text}
	}
	var done []string
	for todo := []string{t.Force(text)}; len(todo) > 0; {
		next := todo[0]
		todo = todo[1:]
		at := strings.IndexFunc(next, func(r rune) bool { return isPlaceholder(r) && t.First(string(r)).Choices != nil })
		if at < 0 {
			done = append(done, next)
			continue
		}
		u, before, after := t.First(next[at:]), next[:at], next[at+len(Top):]
		if len(done)+len(todo)+len(u.Choices) > t.budget.Alternatives() {
			return []string{text}
		}
		for _, choice := range u.Choices {
			t.budget.Spend(len(next) + len(choice))
			todo = append(todo, before+t.Force(choice)+after)
		}
		if u.several && before+after != "" {
			todo = append(todo, before+after)
		}
	}
	return done
}

// Each returns the alternatives of all the values.
func (t *Table) Each(texts ...string) (all []string) {
	for _, text := range texts {
		all = append(all, t.Alternatives(text)...)
	}
	return all
}

// Records is [Table.Items] for a list of lines, or of records that end in a NUL.
func (t *Table) Records(list string) (items []string, exact bool) {
	list = t.Force(list)
	return t.Items(list, RecordEnd(list))
}

// Items splits a list at sep. If it is not exact, any item may be missing or repeated.
func (t *Table) Items(list, sep string) (items []string, exact bool) {
	list = t.Force(list)
	for item := range strings.SplitAfterSeq(list, sep) {
		item, ended := strings.CutSuffix(item, sep)
		for _, alternative := range t.Alternatives(item) {
			if alternative == "" && ended {
				items = append(items, "")
			}
			items = append(items, Split(alternative, sep)...)
		}
	}
	return items, Known(list)
}
