package agents

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/progent-guard/guard/guard/internal/display"
)

// A hooksFile is the format of a JSON settings file that lists commands by event, under "hooks".
type hooksFile struct {
	// events are the agent's names for the events before a tool runs.
	events   []string
	followed followedEvents
	// grouped is set if the commands are nested in groups, each with a matcher.
	grouped bool
	// regexMatcher is set if "*" is no valid matcher. An entry then has none.
	regexMatcher bool
	// untyped is set if an entry has no "type".
	untyped bool
	// topLevel is set if the events are listed at the top of the file instead.
	topLevel bool
	// versioned is set if the file starts with "version": 1.
	versioned bool
	// comments and allowsBOM say whether the agent accepts comments and a byte order mark.
	comments, allowsBOM bool

	commandKey, timeoutKey string
	timeoutUnit            time.Duration
	// A failure of the hook must block the action. Depending on the agent, that takes the extra settings in
	// failClosed, or suffix at the end of the command.
	failClosed object
	suffix     string

	// On Windows, hooks run in PowerShell, or with usesGitBash in either shell. windowsKey is set if the command
	// for PowerShell has a key of its own.
	usesGitBash bool
	windowsKey  string
	// alwaysPOSIX is set if they run in a POSIX shell there too, or in one that takes the same suffixes.
	alwaysPOSIX bool
}

// followedEvents are an agent's names for the Prompt, PostTool and TurnEnd events, as far as it has them.
type followedEvents struct {
	prompt   string
	postTool []string
	turnEnd  string
}

func (e followedEvents) all() []string {
	return slices.DeleteFunc(slices.Concat([]string{e.prompt}, e.postTool, []string{e.turnEnd}), func(name string) bool { return name == "" })
}

// A handler is one of guard's entries in a document.
type handler struct {
	Registration
	// path leads from the root to the entry.
	path []node
}

// eventMap returns the object that lists the commands by event.
func (f hooksFile) eventMap(d *document) node {
	if f.topLevel {
		return &d.root
	}
	return member(&d.root, "hooks")
}

func (f hooksFile) parse(file []byte) (*document, error) {
	d, err := parseDocument(file)
	if err != nil {
		return nil, err
	}
	hooks := f.eventMap(d)
	if hooks != nil && hooks.Value.Kind() != '{' {
		return nil, errors.New(`"hooks" is not an object`)
	}
	for _, event := range f.events {
		if list := member(hooks, event); list != nil && list.Value.Kind() != '[' {
			return nil, fmt.Errorf("%q is not a list", event)
		}
	}
	return d, nil
}

// readable fails if the agent would ignore the file, and with it guard's hook.
func (f hooksFile) readable(d *document) error {
	if !f.comments && !d.root.IsStandard() {
		return errors.New("it has a comment or a trailing comma, which this agent cannot read")
	}
	if !f.allowsBOM && d.bom != "" {
		return errors.New("it starts with a byte order mark, which this agent cannot read")
	}
	return nil
}

// handlers returns guard's entries for f.events.
func (f hooksFile) handlers(d *document, cmd hookCommand) []handler {
	var found []handler
	hooks := f.eventMap(d)
	for _, event := range f.events {
		list := member(hooks, event)
		for i, outer := range d.items(list) {
			path, entries := []node{&d.root, hooks, list}, []item{outer}
			if f.grouped {
				inner := member(outer.value, "hooks")
				path, entries = append(path, outer.value, inner), d.items(inner)
			}
			for j, entry := range entries {
				r := Registration{event: event, entry: plain(entry.value), groupIndex: i, entryIndex: j}
				r.matcher = plain(outer.value).text("matcher")
				r.Command = cmp.Or(r.entry.text(f.commandKey), r.entry.text("command"), r.entry.text(f.windowsKey))
				var ours bool
				if r.Argv, ours = cmd.recognise(r.Command); ours {
					r.Problems = append(f.gaps(r), f.wrongShell(r, cmd)...)
					found = append(found, handler{r, append(slices.Clone(path), entry.value)})
				}
			}
		}
	}
	return found
}

// gaps describes the ways in which a registration would let calls through unchecked.
func (f hooksFile) gaps(r Registration) []string {
	var gaps []string
	if f.regexMatcher && r.matcher == "*" {
		gaps = append(gaps, `its matcher "*" is no regular expression`)
	} else if !slices.Contains([]string{"", "*", ".*"}, r.matcher) {
		gaps = append(gaps, fmt.Sprintf("it sees only the tools that match %q", r.matcher))
	}
	if r.entry.has("if") || r.entry.isTrue("async") || r.entry.isTrue("once") {
		gaps = append(gaps, `"if", "async" or "once" lets calls past it`)
	}
	timeout, err := strconv.ParseFloat(string(r.entry[f.timeoutKey]), 64)
	if err == nil && timeout*float64(f.timeoutUnit) <= float64(Deadline) {
		gaps = append(gaps, fmt.Sprintf("its time-out is not longer than guard's own %v", Deadline))
	}
	for key, value := range f.failClosed {
		if string(r.entry[key]) != string(value) {
			gaps = append(gaps, fmt.Sprintf("without %q: %s, an action runs where the hook fails", key, value))
		}
	}
	return gaps
}

// suffixFor returns the suffix in the syntax of the shell that runs the command under commandKey.
func (f hooksFile) suffixFor(cmd hookCommand) string {
	switch {
	case !cmd.onWindows || f.alwaysPOSIX || f.windowsKey != "" || f.suffix == "":
		return f.suffix
	case f.suffix == blockOnFailure:
		return blockInPowerShell
	}
	return textIf(f.usesGitBash, ignoreFailure)
}

// wrongShell reports a registration that was made on another system, and does not work on this one.
func (f hooksFile) wrongShell(r Registration, cmd hookCommand) []string {
	_, suffix := cutSuffix(r.Command)
	switch {
	case f.alwaysPOSIX:
	case cmd.onWindows && f.windowsKey != "" && !r.entry.has(f.windowsKey) && !r.entry.has("command"):
		return []string{fmt.Sprintf("it has no %q command, so it does not run on Windows", f.windowsKey)}
	case cmd.onWindows && f.windowsKey == "" && suffix == blockOnFailure:
		return []string{"it is written for a POSIX shell, and hooks run in PowerShell here"}
	case !cmd.onWindows && suffix == blockInPowerShell:
		return []string{"it is written for PowerShell, and hooks run in a POSIX shell here"}
	}
	return nil
}

func (f hooksFile) find(file []byte, cmd hookCommand) ([]Registration, error) {
	d, err := f.parse(file)
	if err != nil {
		return nil, err
	}
	var found []Registration
	missing := slices.Clone(f.events)
	for _, h := range f.handlers(d, cmd) {
		missing = slices.DeleteFunc(missing, func(event string) bool { return event == h.event })
		if last := len(found) - 1; h.event != f.events[0] && last >= 0 && found[last].Command == h.Command {
			found[last].Problems = slices.Compact(append(found[last].Problems, h.Problems...))
		} else {
			found = append(found, h.Registration)
		}
	}
	if len(found) == 0 {
		return nil, nil
	}
	for _, event := range missing {
		found[0].Problems = append(found[0].Problems, "it is not registered for "+event)
	}
	f.findFollowers(d, cmd, &found[0])
	if err := f.readable(d); err != nil {
		found[0].Problems = append(found[0].Problems, err.Error())
	}
	return found, nil
}

func (f hooksFile) with(file []byte, cmd hookCommand) ([]byte, error) {
	d, err := f.parse(file)
	if err != nil {
		return nil, err
	}
	if err := f.readable(d); err != nil {
		return nil, err
	}
	if f.versioned && member(&d.root, "version") == nil {
		if err := d.add(&d.root, "version", encode(1)); err != nil {
			return nil, err
		}
	}
	for _, event := range f.events {
		if err := f.register(d, event, cmd.String()+f.suffixFor(cmd), cmd); err != nil {
			return nil, err
		}
	}
	if err := f.follow(d, cmd); err != nil {
		return nil, err
	}
	return d.bytes(), nil
}

// register adds or repairs guard's entry for an event. It keeps a command that the user has customised, and
// replaces one that only names another guard binary.
func (f hooksFile) register(d *document, event, line string, cmd hookCommand) error {
	present := slices.DeleteFunc(f.handlers(d, cmd), func(h handler) bool { return h.event != event })
	if i := slices.IndexFunc(present, func(h handler) bool { return len(h.Argv) != len(cmd.argv()) }); i >= 0 {
		line = present[i].Command
	}
	if len(present) == 1 && present[0].Command == line && present[0].Problems == nil {
		return nil
	}
	if err := f.drop(d, cmd, event); err != nil {
		return err
	}
	timeout := int(timeoutSeconds * time.Second / f.timeoutUnit)
	entry := object{"type": encode("command"), f.commandKey: encode(line), f.timeoutKey: encode(timeout)}
	maps.Copy(entry, f.failClosed)
	if command, suffix := cutSuffix(line); cmd.onWindows && f.windowsKey != "" {
		entry[f.windowsKey] = encode(command + textIf(suffix == blockOnFailure, blockInPowerShell))
	}
	if f.untyped {
		delete(entry, "type")
	}
	value := json.RawMessage(encode(entry))
	switch {
	case f.grouped && (f.regexMatcher || event == f.followed.prompt || event == f.followed.turnEnd):
		value = fmt.Appendf(nil, `{"hooks":[%s]}`, value)
	case f.grouped:
		value = fmt.Appendf(nil, `{"matcher":"*","hooks":[%s]}`, value)
	}
	hooks, list := f.eventMap(d), encode([]json.RawMessage{value})
	switch {
	case hooks == nil:
		return d.add(&d.root, "hooks", encode(object{event: list}))
	case member(hooks, event) == nil:
		return d.add(hooks, event, list)
	}
	return d.add(member(hooks, event), "", value)
}

// drop removes guard's entries for some events, along with any list or group that this leaves empty.
func (f hooksFile) drop(d *document, cmd hookCommand, events ...string) error {
	for {
		present := f.handlers(d, cmd)
		i := slices.IndexFunc(present, func(h handler) bool { return slices.Contains(events, h.event) })
		if i < 0 {
			return nil
		}
		path := present[i].path
		last := len(path) - 1
		for ; path[last-1] != &d.root; last-- {
			parent := path[last-1]
			isGroup := f.grouped && last == 4
			if !isGroup && (len(d.items(parent)) > 1 || hasComments(parent)) {
				break
			}
		}
		if err := d.remove(path[last-1], path[last]); err != nil {
			return err
		}
	}
}

func hasComments(in node) bool {
	inner := *in
	inner.BeforeExtra, inner.AfterExtra = nil, nil
	return !inner.IsStandard()
}

func (f hooksFile) without(file []byte, cmd hookCommand) ([]byte, error) {
	d, err := f.parse(file)
	f.events = slices.Concat(f.events, f.followed.all())
	if err != nil || len(f.handlers(d, cmd)) == 0 {
		return file, err
	}
	if err := f.drop(d, cmd, f.events...); err != nil {
		return nil, err
	}
	rest := plain(&d.root)
	if f.versioned {
		delete(rest, "version")
	}
	if len(rest) == 0 && d.root.IsStandard() {
		return nil, nil
	}
	return d.bytes(), nil
}

// following returns the format for the events after a prompt, a tool and a turn. guard decides nothing at
// these, so a failure of the hook must not block.
func (f hooksFile) following() hooksFile {
	f.events, f.failClosed, f.suffix = f.followed.all(), nil, warnOnFailure
	return f
}

// follow registers for the followed events, with the command that is registered for a tool call.
func (f hooksFile) follow(d *document, cmd hookCommand) error {
	line := followerOf(f.handlers(d, cmd)[0].Command, cmd)
	f = f.following()
	for _, event := range f.events {
		if list := member(f.eventMap(d), event); list != nil && list.Value.Kind() != '[' {
			return fmt.Errorf("%q is not a list", event)
		}
		if err := f.register(d, event, line+f.suffixFor(cmd), cmd); err != nil {
			return err
		}
	}
	return nil
}

// followerOf returns the command for a tool call in a form that can take the suffix of a followed event.
func followerOf(line string, cmd hookCommand) string {
	if line, _ = cutSuffix(line); !strings.HasSuffix(line, " hook "+cmd.agent) && !cmd.onWindows {
		return "( " + line + " )"
	}
	return line
}

// findFollowers adds guard's entries for the followed events to r, and notes those that are missing.
func (f hooksFile) findFollowers(d *document, cmd hookCommand, r *Registration) {
	missing := f.followed.all()
	for _, h := range f.following().handlers(d, cmd) {
		missing = slices.DeleteFunc(missing, func(event string) bool { return event == h.event })
		r.followers = append(r.followers, h.Registration)
	}
	if len(missing) > 0 {
		r.Lacks = append(r.Lacks, "it is not registered for "+display.List(missing, len(missing))+withoutEvents+
			"; `guard install` adds what is missing")
	}
}
