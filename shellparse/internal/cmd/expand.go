package cmd

import (
	"regexp"
	"strconv"
	"strings"
	"unicode"

	"github.com/progent-guard/guard/internal/fspath"
	"github.com/progent-guard/guard/shellparse/internal/process"
	"github.com/progent-guard/guard/shellparse/internal/value"
)

// variable returns a variable's value, and whether it is defined. One that is set nowhere may still be,
// since the shell that runs the action may have more variables than guard's own process.
func (p point) variable(name string) (string, value.Truth) {
	upper := strings.ToUpper(name)
	if v, ok := p.variables[upper]; ok {
		return v.Value, value.Decide(value.Fill(v.Value, "") != "" || !v.Set, v.Set)
	}
	switch upper {
	case "CD":
		return fspath.ToWindows(p.dir), value.Yes
	case "__CD__":
		return fspath.ToWindows(p.dir) + `\`, value.Yes
	case "ERRORLEVEL", "RANDOM", "DATE", "TIME", "CMDEXTVERSION":
		if upper == "ERRORLEVEL" && p.errorLevel != "" {
			return p.errorLevel, value.Yes
		}
		return p.proc.Unknown(value.Name), value.Yes
	}
	if !isName(name) {
		return "", value.No
	}
	p.proc.Budget.Descend()()
	p.proc.Env = p.inherited
	text := process.WindowsVariable(p.proc, name)
	return text, value.Decide(value.Known(text), text != "")
}

// isName tells the name of a variable from other text between two percent signs, as in "%H%n" or "50% of 20%".
func isName(name string) bool {
	return len(name) > 1 && !isDigit(name[0]) && !strings.ContainsFunc(strings.TrimSuffix(strings.ToLower(name), "(x86)"), func(r rune) bool {
		return r != '_' && !unicode.IsLetter(r) && !unicode.IsDigit(r)
	})
}

// expandPercents replaces %NAME% in a line, and in a batch file the arguments too.
func (p point) expandPercents(line string) string {
	var expanded strings.Builder
	for {
		before, after, found := strings.Cut(line, "%")
		if expanded.WriteString(before); !found {
			return expanded.String()
		}
		var text string
		text, line = p.afterPercent(after)
		p.proc.Budget.Spend(len(text))
		expanded.WriteString(text)
	}
}

func (p point) afterPercent(line string) (text, rest string) {
	if p.batch != nil {
		modifiers, letter, rest := cutParameter(line, isDigit)
		switch {
		case strings.HasPrefix(line, "%"):
			return "%", line[1:]
		case strings.HasPrefix(line, "*"):
			return p.batch.all, line[1:]
		case letter != 0:
			return p.argument(int(letter-'0')+p.shifted, modifiers), rest
		}
	}
	return p.reference(line, "%")
}

func (p point) argument(n int, modifiers string) string {
	switch {
	case n >= len(p.batch.arguments):
		return ""
	case n == 0 && len(modifiers) > len("~"):
		return p.modify(p.batch.file, modifiers)
	}
	return p.modify(p.batch.arguments[n], modifiers)
}

// reference expands NAME or NAME:EDIT up to the closing mark. Where that is not defined, a batch file
// drops it, and a command line keeps it.
func (p point) reference(line, mark string) (text, rest string) {
	inner, rest, closed := strings.Cut(line, mark)
	name, edit, _ := strings.Cut(inner, ":")
	defined := value.No
	if closed && !value.Known(name) && !strings.ContainsAny(name, delimiters+`"`) {
		return p.proc.Unknown(value.Any, name), rest
	} else if closed {
		text, defined = p.variable(name)
	}
	switch {
	case defined != value.No && edit != "":
		return p.proc.Values.Map(p.alternatives(text), func(text string) string { return p.edit(text, edit) }), rest
	case defined != value.No:
		return text, rest
	case p.batch == nil:
		return mark, line
	case closed:
		return "", rest
	}
	return "", line
}

// edit applies ~START,LENGTH or OLD=NEW, in which case is ignored and a leading star takes all before OLD too.
func (p point) edit(text, edit string) string {
	if !value.Known(text + edit) {
		return p.proc.Unknown(max(p.proc.Values.Shape(text+edit), value.Name), text, edit)
	}
	if bounds, isSubstring := strings.CutPrefix(edit, "~"); isSubstring {
		return substring([]rune(text), bounds)
	}
	old, replacement, _ := strings.Cut(edit, "=")
	old, takesStart := strings.CutPrefix(old, "*")
	finder, err := regexp.Compile("(?i)" + regexp.QuoteMeta(old))
	if err != nil || old == "" {
		return text
	}
	found := finder.FindAllStringIndex(text, -1)
	if takesStart && found != nil {
		return replacement + text[found[0][1]:]
	}
	p.proc.Budget.Spend(len(text) + len(found)*len(replacement))
	return finder.ReplaceAllLiteralString(text, replacement)
}

func substring(text []rune, bounds string) string {
	first, second, hasLength := strings.Cut(bounds, ",")
	start, _ := strconv.Atoi(strings.TrimSpace(first))
	length, _ := strconv.Atoi(strings.TrimSpace(second))
	if start < 0 {
		start += len(text)
	}
	text = text[min(max(start, 0), len(text)):]
	if length < 0 {
		length += len(text)
	} else if !hasLength {
		length = len(text)
	}
	return string(text[:min(max(length, 0), len(text))])
}

// expandLate replaces what cmd leaves until a command runs: the variables of loops, and then !NAME!.
func (p point) expandLate(text string) string {
	if text = p.expandItems(text); !p.delayed || !strings.Contains(text, "!") {
		return text
	}
	var expanded strings.Builder
	for {
		at := strings.IndexAny(text, "!^")
		if at < 0 {
			return expanded.String() + text
		}
		expanded.WriteString(text[:at])
		part, rest := "", text[at+1:]
		if text[at] == '!' {
			part, rest = p.reference(rest, "!")
		} else if rest != "" {
			part, rest = rest[:1], rest[1:]
		}
		p.proc.Budget.Spend(len(part))
		expanded.WriteString(part)
		text = rest
	}
}

func (p point) expandItems(text string) string {
	if p.items == nil {
		return text
	}
	isItem := func(letter byte) bool { _, ok := p.items[letter]; return ok }
	var expanded strings.Builder
	for {
		before, after, found := strings.Cut(text, "%")
		if expanded.WriteString(before); !found {
			return expanded.String()
		}
		part := "%"
		modifiers, letter, rest := cutParameter(after, isItem)
		if text = after; letter != 0 {
			part, text = p.modify(p.items[letter], modifiers), rest
		}
		p.proc.Budget.Spend(len(part))
		expanded.WriteString(part)
	}
}

const (
	maxModifiers = len("~fdpnxsatz")
	maxPathName  = 64
)

// cutParameter reads a parameter such as "1" or "~dp0", with as many modifiers as it can. Its letter is zero if there is none.
func cutParameter(text string, isLetter func(byte) bool) (modifiers string, letter byte, rest string) {
	end := 0
	if strings.HasPrefix(text, "~") {
		for end = 1; end < min(len(text), maxModifiers) && strings.IndexByte("fdpnxsatz", text[end]|' ') >= 0; end++ {
		}
		if strings.HasPrefix(text[end:], "$") { // as in ~$PATH:1
			end += strings.IndexByte(text[end:min(len(text), end+maxPathName)], ':') + 1
		}
	}
	for end = min(end, len(text)-1); end >= 0; end-- {
		if isLetter(text[end]) {
			return text[:end], text[end], text[end+1:]
		}
	}
	return "", 0, text
}

// modify takes the quotes off a value, and picks the parts of the file's name that the modifiers ask for.
func (p point) modify(text, modifiers string) string {
	if modifiers == "" {
		return text
	}
	if inner, isQuoted := strings.CutPrefix(text, `"`); isQuoted {
		text = strings.TrimSuffix(inner, `"`)
	}
	switch modifiers = strings.ToLower(modifiers); {
	case modifiers == "~" || text == "":
		return text
	case strings.Contains(modifiers, "$"):
		return p.proc.Unknown(value.Any, text)
	case strings.ContainsAny(modifiers, "atz"):
		return p.proc.Unknown(value.Name)
	}
	return p.proc.Values.Map(p.alternatives(unquote(text)), func(name string) string { return p.nameParts(name, modifiers) })
}

func (p point) nameParts(name, modifiers string) string {
	full := p.fullName(name)
	if strings.Contains(modifiers, "f") || !strings.ContainsAny(modifiers, "dpnx") {
		return full
	}
	start := strings.LastIndexAny(full, `\/`) + 1
	if strings.HasSuffix(name, `\`) && start < len(full) {
		full += `\`
		start = len(full)
	}
	drive, dir, stem, extension := driveOf(full), "", full[start:], ""
	if start > len(drive) {
		dir = full[len(drive):start-1] + `\`
	}
	if shape := p.proc.Values.Shape(stem); shape > value.Name {
		dir, stem = dir+p.proc.Unknown(shape, stem)+`\`, p.proc.Unknown(value.Name, stem)
	} else if dot := strings.LastIndexByte(stem, '.'); dot >= 0 {
		stem, extension = stem[:dot], stem[dot:]
	}
	var picked string
	for i, part := range []string{drive, dir, stem, extension} {
		if strings.Contains(modifiers, "dpnx"[i:i+1]) {
			picked += part
		}
	}
	return picked
}

// fullName returns the absolute name of a file, as cmd would print it.
func (p point) fullName(name string) string {
	path := p.process().Abs(p.path(name))
	if value.Known(path) {
		path = p.proc.Paths.Clean(path)
	}
	return fspath.ToWindows(path)
}

// driveOf returns the drive that a name starts with, such as "C:", or "".
func driveOf(name string) string {
	if fspath.StartsWithDrive(name) {
		return strings.ToUpper(name[:2])
	}
	return ""
}
