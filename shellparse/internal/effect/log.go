package effect

import (
	"slices"
	"strings"

	"github.com/progent-guard/guard/shellparse/internal/limit"
)

// A Log collects the effects of all branches of one action, in order.
type Log struct {
	effects []*Effect
	escapes int
}

// Add records an effect, and returns it for later changes.
func (l *Log) Add(e Effect) *Effect {
	if len(l.effects) >= limit.Effects {
		limit.Exceed("more than %d effects", limit.Effects)
	}
	l.effects = append(l.effects, &e)
	return &e
}

// All returns the effects so far.
func (l *Log) All() []*Effect { return slices.Clip(l.effects) }

// NoteEscape records that some output was shown, or became the words of a command.
func (l *Log) NoteEscape() { l.escapes++ }

// A Position is a point in a log.
type Position struct{ effects, escapes int }

// Position returns the end of the log.
func (l *Log) Position() Position { return Position{len(l.effects), l.escapes} }

// PositionOf returns the point just before an effect, as if no output had escaped since.
func (l *Log) PositionOf(e *Effect) Position { return Position{slices.Index(l.effects, e), l.escapes} }

// Since returns the effects after a point.
func (l *Log) Since(start Position) []*Effect { return slices.Clip(l.effects[start.effects:]) }

// Contained returns the effects since start, provided that they only read files and ran described
// programs, so that what they read can have gone nowhere but to their output. Otherwise it returns nil.
func (l *Log) Contained(start Position) []*Effect {
	effects := l.effects[start.effects:]
	if l.escapes != start.escapes || slices.ContainsFunc(effects, mayLeak) {
		return nil
	}
	return slices.Clip(effects)
}

func mayLeak(e *Effect) bool {
	isFilter := e.Kind == Run && e.Command.Described && !strings.Contains(strings.Join(e.Command.Argv, " "), "/dev/")
	return e.Remote != "" || e.Kind != Read && !isFilter
}

// Distinct groups the repeats that branches and loops produce. It returns the positions of each effect.
func (l *Log) Distinct() (groups [][]int) {
	type key struct {
		effect            Effect
		argv, file        string
		targets           string
		onPath, accounted bool
		start             int
	}
	seen := make(map[key]int, len(l.effects))
	for i, e := range l.effects {
		k := key{effect: *e}
		if c := e.Command; c != nil {
			k.effect.Command, k.argv, k.file, k.onPath = nil, strings.Join(c.Argv, "\x00"), c.File, c.OnPath
			k.accounted = c.Accounted
			for _, t := range c.Targets {
				k.targets += t.Kind + "\x00" + t.Name + "\x00"
			}
			if c.Site != nil && c.Site.Start != c.Site.End {
				k.start = c.Site.Start
			}
		}
		if group, repeated := seen[k]; repeated {
			groups[group] = append(groups[group], i)
		} else {
			seen[k], groups = len(groups), append(groups, []int{i})
		}
	}
	return groups
}
