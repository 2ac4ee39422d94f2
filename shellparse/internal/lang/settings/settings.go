// Package settings looks up single values in programs' settings files: INI, TOML, YAML, JSON,
// a kubeconfig and ssh's configuration. It returns "" for what it cannot find.
package settings

import (
	"encoding/json"
	"strings"

	"github.com/progent-guard/guard/shellparse/internal/match"
)

// Value returns the value of a key, which is NAME or SECTION.NAME. An empty key stands for the first line.
func Value(content, key string) string {
	content = strings.TrimSpace(strings.TrimPrefix(content, "\uFEFF"))
	if key == "" {
		first, _, _ := strings.Cut(content, "\n")
		return strings.TrimSpace(first)
	}
	if strings.HasPrefix(content, "{") {
		return jsonValue(json.RawMessage(content), key)
	}
	// parents has the keys above a line of YAML, by their indentation.
	section, parents := "", []string{}
	for line := range strings.Lines(content) {
		if header, ok := strings.CutPrefix(strings.TrimSpace(line), "["); ok {
			section = strings.TrimSuffix(header, "]") + "."
			continue
		}
		name, text := cutSetting(line)
		if name == "" || name[0] == '#' {
			continue
		}
		path := section + name
		if section == "" {
			depth := len(line) - len(strings.TrimLeft(line, " "))
			parents = append(append(parents, make([]string, depth)...)[:depth], name)
			path = strings.Join(strings.Fields(strings.Join(parents, " ")), ".")
		}
		if path == key && !strings.Contains(text, "<%") { // a template's value is left to the other sources
			return text
		}
	}
	return ""
}

// cutSetting takes "name = value" or "name: value" apart.
func cutSetting(line string) (name, text string) {
	at := strings.IndexAny(line, "=:")
	if at < 0 {
		return "", ""
	}
	text, _, _ = strings.Cut(line[at+1:], " #")
	return strings.TrimSpace(line[:at]), strings.Trim(text, " \t\r\n\"'")
}

// jsonValue follows a dotted path. Of an array it takes the element that has "isDefault".
func jsonValue(node json.RawMessage, path string) (text string) {
	for name := range strings.SplitSeq(path, ".") {
		var object map[string]json.RawMessage
		var list []map[string]json.RawMessage
		if json.Unmarshal(node, &object) != nil && json.Unmarshal(node, &list) != nil {
			return ""
		}
		for _, element := range list {
			if string(element["isDefault"]) == "true" {
				object = element
			}
		}
		node = object[name]
	}
	if json.Unmarshal(node, &text) != nil {
		return ""
	}
	return text
}

// HostName returns the host for which ssh's configuration makes a name an alias.
func HostName(content, alias string) string {
	applies := true
	for line := range strings.Lines(content) {
		words := strings.Fields(strings.Replace(line, "=", " ", 1))
		switch {
		case len(words) < 2:
		case match.Any("host|match", words[0]):
			applies = match.Any("host", words[0]) && match.Any(strings.Join(words[1:], "|"), alias)
		case applies && match.Any("hostname", words[0]):
			return strings.ReplaceAll(words[1], "%h", alias)
		}
	}
	return ""
}
