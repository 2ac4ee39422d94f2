package value

import (
	"slices"
	"strconv"
	"strings"

	"github.com/progent-guard/guard/shellparse/internal/limit"
)

// OneOf returns a value that is one of the choices.
func (t *Table) OneOf(choices []string) string {
	choices = slices.Compact(slices.Sorted(slices.Values(choices)))
	if len(choices) == 1 {
		return choices[0]
	}
	return t.choice(choices, false)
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
	choices := append(t.Alternatives(a), t.Alternatives(b)...)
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
		if len(done)+len(todo)+len(u.Choices) > limit.Alternatives {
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
