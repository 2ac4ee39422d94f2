package agents

import (
	"bytes"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/BurntSushi/toml"
)

// hookTables is the format of a TOML file with a [[hooks]] table for each command, which names its event. Tables are
// added and removed as text, so the rest of the file stays as it is. What makes a sound entry is left to like.
type hookTables struct{ like hooksFile }

// find is given the settings as JSON.
func (f hookTables) find(settings []byte, cmd hookCommand) ([]Registration, error) {
	all, err := parseObject(settings)
	if err != nil {
		return nil, err
	}
	byEvent := map[string][]object{}
	for _, entry := range all.children("hooks") {
		for key := range entry {
			if !slices.Contains([]string{"event", "matcher", "command", "timeout"}, key) {
				return nil, fmt.Errorf("a [[hooks]] table has the key %q, which this agent cannot read", key)
			}
		}
		byEvent[entry.text("event")] = append(byEvent[entry.text("event")], object{"matcher": encode(entry.text("matcher")), "hooks": encode([]object{entry})})
	}
	return f.like.find(encode(object{"hooks": encode(byEvent)}), cmd)
}

func (f hookTables) findInText(file []byte, cmd hookCommand) ([]Registration, error) {
	settings, err := tomlToJSON(file)
	if err != nil {
		return nil, err
	}
	return f.find(settings, cmd)
}

// with keeps a command that the user has customised.
func (f hookTables) with(file []byte, cmd hookCommand) ([]byte, error) {
	found, err := f.findInText(file, cmd)
	if err != nil {
		return nil, err
	}
	line := cmd.String() + f.like.suffix
	if i := slices.IndexFunc(found, func(r Registration) bool { return len(r.Argv) != len(cmd.argv()) }); i >= 0 {
		line = found[i].Command
	}
	if len(found) == 1 && found[0].Command == line && found[0].Problems == nil && found[0].Lacks == nil {
		return file, nil
	}
	if file, err = f.without(file, cmd); err != nil {
		return nil, err
	}
	// An empty list, written inline, would clash with the tables.
	text := regexp.MustCompile(`(?m)^hooks[ \t]*=[ \t]*\[[ \t]*\][ \t]*\r?(\n|$)`).ReplaceAllString(string(file), "")
	if meta, _ := toml.Decode(text, new(map[string]toml.Primitive)); meta.IsDefined("hooks") && meta.Type("hooks") != "ArrayHash" {
		return nil, errors.New("its hooks are not written as [[hooks]] tables")
	}
	added := textIf(text != "" && !strings.HasSuffix(text, "\n"), "\n")
	for _, event := range slices.Concat(f.like.events, f.like.followed.all()) {
		command := line
		if !slices.Contains(f.like.events, event) {
			command = followerOf(line, cmd) + warnOnFailure
		}
		added += fmt.Sprintf("\n[[hooks]]\nevent = %q\ncommand = %s\ntimeout = %d\n", event, encode(command), timeoutSeconds)
	}
	if strings.Contains(text, "\r\n") {
		added = strings.ReplaceAll(added, "\n", "\r\n")
	}
	return []byte(text + added), nil
}

// without keeps the comments that have a line of their own.
func (f hookTables) without(file []byte, cmd hookCommand) ([]byte, error) {
	if _, err := tomlToJSON(file); err != nil {
		return nil, err
	}
	var kept []byte
	for _, table := range splitTables(file) {
		var parsed struct{ Hooks []struct{ Command string } }
		ours := false
		if toml.Unmarshal(table, &parsed) == nil && len(parsed.Hooks) == 1 && isHeader(table) {
			_, ours = cmd.recognise(parsed.Hooks[0].Command)
		}
		if !ours {
			kept = append(kept, table...)
			continue
		}
		// The empty line before it goes too.
		if rest := bytes.TrimSuffix(bytes.TrimSuffix(kept, []byte("\n")), []byte("\r")); len(rest) == 0 || rest[len(rest)-1] == '\n' {
			kept = rest
		}
		for line := range bytes.Lines(table) {
			if text := bytes.TrimSpace(line); len(text) == 0 || text[0] == '#' {
				kept = append(kept, line...)
			}
		}
	}
	if left, _ := f.findInText(kept, cmd); len(left) > 0 {
		return nil, errors.New("guard's entry is not a [[hooks]] table; remove it by hand")
	}
	return kept, nil
}

func isHeader(line []byte) bool {
	return bytes.HasPrefix(bytes.TrimLeft(line, " \t"+byteOrderMark), []byte("["))
}

// splitTables cuts valid TOML before each table's header. A line that starts with a bracket is part of a value if
// the text before it is incomplete.
func splitTables(file []byte) (tables [][]byte) {
	start, at := 0, 0
	for line := range bytes.Lines(file) {
		if isHeader(line) && toml.Unmarshal(file[start:at], new(map[string]toml.Primitive)) == nil {
			tables, start = append(tables, file[start:at]), at
		}
		at += len(line)
	}
	return append(tables, file[start:])
}
