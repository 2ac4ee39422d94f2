package target

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/progent-guard/guard/internal/wellknown"
	"github.com/progent-guard/guard/shellparse/internal/lang/dbscript"
	"github.com/progent-guard/guard/shellparse/internal/lang/settings"
	"github.com/progent-guard/guard/shellparse/internal/process"
	"github.com/progent-guard/guard/shellparse/internal/programs"
	"github.com/progent-guard/guard/shellparse/internal/value"
)

// Memory is what earlier commands of the line may have chosen or made, on any branch. What surely holds
// on one branch is in a variable that no shell can spell. The zero value is ready to use.
type Memory struct {
	kubeconfigs map[string]settings.Kubeconfig
	// choices has the values that each setting was given, in order.
	choices map[string][]string
	made    []string
}

func remember(name, text string) process.Binding {
	return process.Binding{Name: name, Var: process.Var{Value: text, Set: true}}
}

// settingKey identifies a setting on one machine. One that a file holds is the same only for the same file.
func (u *Use) settingKey(name string) string {
	key := "target " + name
	if u.proc.Remote != nil {
		key += " on " + u.proc.Remote.Name
	}
	switch {
	case strings.HasPrefix(name, "kube-"):
		key += " in " + u.kubeconfigs()
	case strings.HasPrefix(name, "folder-"):
		key += " in " + u.proc.Dir
	}
	return key
}

// choose records the settings that the call changes.
func (u *Use) choose() (bindings []process.Binding) {
	for _, c := range u.spec.Chooses {
		if !u.holds(c.If) {
			continue
		}
		values := u.first(c.From)
		if len(values) == 0 {
			continue
		}
		if u.memory.choices == nil {
			u.memory.choices = map[string][]string{}
		}
		key := u.settingKey(c.What)
		if !u.proc.InLoop { // or the loop would reach no fixed point
			bindings = append(bindings, remember(key, strconv.Itoa(len(u.memory.choices[key]))))
		}
		for _, f := range values {
			u.memory.choices[key] = append(u.memory.choices[key], f.text)
		}
	}
	return bindings
}

// chosen returns the values that a setting may have been given since the last command that surely set it.
func (u *Use) chosen(name string) (values []found, certain bool) {
	key := u.settingKey(name)
	last, _ := u.proc.Env.Lookup(key)
	since, err := strconv.Atoi(last.Value)
	for _, text := range slices.Compact(slices.Sorted(slices.Values(u.memory.choices[key][since:]))) {
		values = append(values, found{text, "an earlier command"})
	}
	return values, err == nil
}

// objectKey identifies an object by its type, its name and where it lies.
func (u *Use) objectKey(what, name string) string {
	key := u.settingKey("made " + what + " " + name)
	for _, t := range slices.Concat(u.proc.Targets, u.own) {
		if !slices.Contains([]string{database, file, resource, workspace}, t.Kind) {
			key += " " + t.Kind + "=" + t.Name
		}
	}
	return key
}

// make records the objects that the call creates.
func (u *Use) make() (bindings []process.Binding) {
	for _, c := range u.spec.Makes {
		if !u.holds(c.If) {
			continue
		}
		names := u.first(c.From)
		if len(names) != 1 || !u.isDefinite(names[0].text) {
			continue
		}
		switch key := u.objectKey(c.What, names[0].text); {
		case c.Proof == programs.ByAttempt || wellknown.IsThrowaway(names[0].text):
			u.memory.made = append(u.memory.made, key)
		case c.Proof == programs.BySuccess:
			bindings = append(bindings, remember(key, "made"))
		}
	}
	return bindings
}

// isDefinite reports whether a name is known, but for a plain word in it such as a process id.
func (u *Use) isDefinite(name string) bool {
	return !value.StartsUnknown(name) && u.proc.Values.Shape(name) <= value.Name
}

// removesOnlyNew reports whether the line has made all that the call removes.
func (u *Use) removesOnlyNew() bool {
	at := slices.IndexFunc(u.spec.Removes, func(c programs.TargetCase) bool { return u.holds(c.If) })
	if at < 0 {
		return false
	}
	c := u.spec.Removes[at]
	names := u.first(c.From)
	return len(names) > 0 && !slices.ContainsFunc(names, func(f found) bool {
		name := f.text
		if what, rest, typed := strings.Cut(name, "/"); typed && strings.TrimSuffix(what, "s") == c.What {
			name = rest
		}
		return !u.isNew(u.objectKey(c.What, name))
	})
}

func (u *Use) isNew(key string) bool {
	made, _ := u.proc.Env.Lookup(key)
	return made.Value == "made" || slices.Contains(u.memory.made, key)
}

// followSteps returns what a client's statements create, and whether they destroy only what the line has made.
// CREATE proves that an object is new only where its failure ends the call: in the call's one statement argument.
// mysql --force goes on after an error, and sqlcmd -Q reports none.
func (u *Use) followSteps() (bindings []process.Binding, onlyNew bool) {
	arguments := u.withRole(programs.SQL)
	proves := len(arguments) == 1 && len(u.proc.Values.Alternatives(arguments[0].text)) == 1 && u.input() == "" &&
		len(u.withRole(programs.SQLFile)) == 0 && !u.args.Has("--force", "-f", "-Q") && !u.open
	onlyNew = len(u.steps) > 0
	for _, step := range u.steps {
		name := step.Name
		if step.What != database {
			name = fmt.Sprint(u.named(database), u.withRole(programs.Database), name)
		}
		switch made := remember(u.objectKey(step.What, name), "made"); {
		case step.Name == "" || !value.Known(name):
			return nil, false
		case step.Creates && proves:
			bindings = append(bindings, made)
		case !step.Creates && !u.isNew(made.Name) && !slices.ContainsFunc(bindings, func(b process.Binding) bool { return b.Name == made.Name }):
			onlyNew = false
		}
	}
	return bindings, onlyNew && slices.ContainsFunc(u.steps, func(s dbscript.Step) bool { return !s.Creates })
}
