package dbscript

import "strings"

// An Escape is a client command that acts outside the database.
type Escape struct {
	Role  string // shell, sql-file, write, read, or restore for a file that replaces the database
	Value string
}

// Escapes lists the meta-commands of psql, sqlite3 and mysql in text.
func Escapes(text string) []Escape {
	text = strings.TrimPrefix(text, "\uFEFF")
	var escapes []Escape
	r := lexRules{}
	for pos, leading := 0, true; pos < len(text); {
		rest := text[pos:]
		if n := r.skipLength(rest); n > 0 {
			pos += n
			continue
		}
		t := r.token(rest, false)
		if t.word == `\` || leading && oneOf(t.word, ". SYSTEM SOURCE TEE PAGER") {
			line, _, _ := strings.Cut(rest, "\n")
			takesWholeLine := oneOf(t.word, `. SYSTEM`) || strings.HasPrefix(line, `\!`)
			if command, _, _ := strings.Cut(line, ` \`); !takesWholeLine && !strings.Contains(command, "|") {
				line = command // it ends at the next backslash command
			}
			escapes = append(escapes, metaCommand(strings.TrimSpace(line))...)
			pos, leading = pos+len(line), true
			continue
		}
		pos, leading = pos+t.end, t.word == ";"
	}
	return escapes
}

func metaCommand(line string) []Escape {
	if command, found := strings.CutPrefix(line, `\!`); found {
		return []Escape{{"shell", strings.TrimSpace(command)}}
	}
	fields := strings.Fields(line)
	if len(fields) < 2 {
		return nil
	}
	name, argument := strings.ToLower(fields[0]), strings.TrimSpace(line[len(fields[0]):])
	file := unquote(argument)
	command, piped := strings.CutPrefix(file, "|")
	switch {
	case oneOf(name, ".shell .system .sh .sys system pager"):
		return []Escape{{"shell", argument}}
	case piped && oneOf(name, `\o \out \g \gx \w \write .output .once .read`):
		return []Escape{{"shell", strings.TrimSpace(command)}}
	case oneOf(name, `\i \ir \include \include_relative \. .read source`):
		return []Escape{{"sql-file", file}}
	case oneOf(name, `\o \out \g \gx \w \write .output .once tee`) && file != "stdout":
		return []Escape{{"write", file}}
	case oneOf(name, ".backup .save"):
		return []Escape{{"write", unquote(fields[len(fields)-1])}}
	case name == ".restore":
		return []Escape{{"restore", unquote(fields[len(fields)-1])}}
	case name == ".import" && len(fields) > 2:
		return []Escape{{"read", unquote(fields[len(fields)-2])}}
	case name == `\copy`:
		return copyEscape(argument)
	}
	var escapes []Escape
	for i, piece := range strings.Split(argument, "`") {
		if i%2 == 1 && name[0] == '\\' {
			escapes = append(escapes, Escape{"shell", piece})
		}
	}
	return escapes
}

func unquote(text string) string {
	return strings.Trim(strings.TrimSuffix(text, ";"), `'"`)
}

// copyEscape reads the arguments of psql's \copy.
func copyEscape(text string) []Escape {
	tokens, depth := tokenize(text, lexRules{}), 0
	for i, t := range tokens {
		switch {
		case t.word == "(":
			depth++
		case t.word == ")":
			depth--
		case depth == 0 && oneOf(t.word, "TO FROM") && i+1 < len(tokens):
			role, target := "read", tokens[i+1]
			if t.word == "TO" {
				role = "write"
			}
			switch {
			case target.word == "PROGRAM" && i+2 < len(tokens):
				return []Escape{{"shell", tokens[i+2].content(text)}}
			case oneOf(target.word, "STDIN STDOUT PSTDIN PSTDOUT"):
				return nil
			case target.quote > 0:
				return []Escape{{role, target.content(text)}}
			}
			file, _, _ := strings.Cut(text[target.start:], " ")
			return []Escape{{role, unquote(file)}}
		}
	}
	return nil
}
