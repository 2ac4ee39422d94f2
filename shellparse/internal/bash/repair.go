package bash

import (
	"errors"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// Bash only matches the brackets of ${…}, ((…)), subscripts and backquotes as it parses. It finds a fault in one
// when it gets there, and goes on with the next command. The parser rejects the whole text, and also a few
// constructs that are valid. A repair rewrites one such construct into one that parses and runs no less.

const (
	// unknownWord expands to an unknown value.
	unknownWord = "${_}"
	// repairBytes bounds what is parsed again for the repairs of one text.
	repairBytes = 4 << 20
	// These are the usual probes.
	faultInWord, faultAsCommand = "${(}", "fi "
)

// An edit replaces the first bytes of a text.
type edit struct {
	length int
	with   string
}

// A repair applies to the constructs that start with opener.
type repair struct {
	opener string
	// probe is a fault that starts like the construct. The parser finds it only where the opener is neither
	// quoted nor in a comment.
	probe string
	// edits returns the rewritings to try, for the text from the opener on.
	edits func(text string) []edit
	// isWord is set for an opener that is a whole word.
	isWord bool
}

func repairs() []repair {
	all := []repair{
		{"${", faultInWord, repairExpansion, false},
		{"$[", faultInWord, repairExpansion, false},
		{"$(", faultInWord, repairSubstitution, false},
		{"`", faultInWord, repairBackquotes, false},
		{"((", "((1 1 ", repairArithmetic, false},
		{"[", "", repairSubscript, false},
		{"=(", "", repairArrayPrefix, false},
		{"<<", "<<;", repairHereDocument, false},
		{"[[", faultAsCommand, repairTest, true},
		{"!", faultAsCommand, repairNegation, true},
		{"time", faultAsCommand, func(string) []edit { return []edit{{len("time"), ""}} }, true},
		{"for", faultAsCommand, repairName, true},
		{"select", faultAsCommand, repairName, true},
		{"function", faultAsCommand, repairName, true},
	}
	// With a backslash, these are parsed as the ordinary commands that they are to Bash.
	for _, name := range []string{"let", "declare", "typeset", "local", "export", "readonly", "nameref"} {
		all = append(all, repair{name, faultAsCommand, func(string) []edit { return []edit{{0, `\`}} }, true})
	}
	return all
}

// A repairer repairs one text, within a budget.
type repairer struct {
	language syntax.LangVariant
	budget   int
}

// repaired returns code with as many of its faults repaired as can be, from the first on.
func repaired(language syntax.LangVariant, code string) string {
	r := repairer{language, repairBytes}
	var done strings.Builder
	for r.budget > 0 {
		stmts, err := parseStatements(r.language, code)
		if err == nil {
			break
		}
		// The statements before the last that starts a line need not be parsed again.
		start := 0
		for _, stmt := range stmts {
			if at := int(stmt.Pos().Offset()); at > 0 && code[at-1] == '\n' {
				start = at
			}
		}
		done.WriteString(code[:start])
		code = code[start:]
		better, ok := r.repairAt(code, max(0, offsetOf(err)-start))
		if !ok {
			break
		}
		code = better
	}
	return done.String() + code
}

// repairAt tries the constructs around a fault, from the innermost out, until the parser gets further.
func (r *repairer) repairAt(code string, fault int) (string, bool) {
	all := repairs()
	if r.language == syntax.LangZsh {
		all = zshRepairs(all)
	}
	// The parser places some faults at the start of the word or command that holds them.
	lineEnd := fault + len(firstLine(code[fault:]))
	for step := 0; step < lineEnd && r.budget > 0; step++ {
		at := fault - step
		if step > fault {
			at = step
		}
		for _, repair := range all {
			if !repair.startsAt(code, at) {
				continue
			}
			for _, e := range repair.edits(code[at:]) {
				r.budget -= e.length + 1
				if end := at + e.length; end < fault && !repair.isWord && repair.opener != "<<" || e.with == code[at:end] {
					continue
				}
				if !r.isLive(code[:at], repair.probe) {
					break
				}
				better := code[:at] + e.with + code[at+e.length:]
				if next, found := r.firstFault(better); !found || next > fault && len(better)-next < len(code)-fault ||
					repair.opener == "<<" && next > at+len(firstLine(better[at:])) && next < at+len(e.with) {
					return better, true
				}
			}
		}
	}
	return "", false
}

func (r repair) startsAt(code string, at int) bool {
	rest, ok := strings.CutPrefix(code[at:], r.opener)
	return ok && (!r.isWord || (at == 0 || isDelimiter(code[at-1])) && (rest == "" || isDelimiter(rest[0])))
}

// isLive reports whether the parser finds a probe's fault after a text. Repairs that drop no text need no probe.
func (r *repairer) isLive(before, probe string) bool {
	if probe == "" {
		return true
	}
	r.budget -= len(before)
	_, err := parseStatements(r.language, before+probe)
	return err != nil && offsetOf(err) >= len(before)
}

func (r *repairer) firstFault(code string) (offset int, found bool) {
	_, err := parseStatements(r.language, code)
	if err == nil {
		return 0, false
	}
	r.budget -= offsetOf(err) + 1024
	return offsetOf(err), true
}

func offsetOf(err error) int {
	if fault, ok := errors.AsType[syntax.ParseError](err); ok {
		return int(fault.Pos.Offset())
	}
	fault, _ := errors.AsType[syntax.LangError](err)
	return int(fault.Pos.Offset())
}

// unknownWith returns an unknown word that runs the command substitutions in a text.
func unknownWith(text string) string {
	word := unknownWord
	for i := 0; i < len(text); i++ {
		if text[i] == '\\' {
			i++
		} else if rest := text[i:]; rest[0] == '`' || strings.HasPrefix(rest, "$(") {
			n := constructLength(rest)
			word, i = word+rest[:n], i+max(0, n-1)
		}
	}
	return word
}

func repairExpansion(text string) []edit {
	if n := constructLength(text); n > 0 {
		return []edit{{n, unknownWith(text[1:n])}}
	}
	return nil
}

// repairSubstitution handles $((…)), and $((…) …), which starts with a subshell.
func repairSubstitution(text string) []edit {
	switch n := constructLength(text); {
	case n == 0:
		return nil
	case isArithmetic(text[1:]):
		return []edit{{n, unknownWith(text[1:n])}}
	case text[2] == '(':
		return []edit{{n, "$( " + text[2:n]}}
	default:
		return []edit{{n, parsedLater(text[2 : n-1])}}
	}
}

func repairBackquotes(text string) []edit {
	if n := constructLength(text); n > 0 {
		return []edit{{n, parsedLater(strings.NewReplacer(`\\`, `\`, "\\`", "`", `\$`, "$").Replace(text[1 : n-1]))}}
	}
	return nil
}

// parsedLater returns a command substitution whose code is parsed only when it runs.
func parsedLater(code string) string { return "$(eval '" + mask(unmask(code)) + "')" }

func isArithmetic(text string) bool {
	return strings.HasPrefix(text, "((") && constructLength(text) == constructLength(text[1:])+2
}

// repairArithmetic handles ((…)) as a command or the head of a loop, and ((…) …), which is two subshells.
func repairArithmetic(text string) []edit {
	n := constructLength(text)
	if !isArithmetic(text) {
		return []edit{{n, "( " + text[1:max(n, 1)]}}
	}
	word := unknownWith(text[:n])
	return []edit{{n, "((" + word + "))"}, {n, "((;" + word + ";))"}}
}

// repairSubscript handles a key that is no arithmetic, a glob that looks like a subscript, and an element
// that is assigned before a command.
func repairSubscript(text string) []edit {
	n := constructLength(text)
	if n == 0 {
		return []edit{{1, mask("[")}}
	}
	edits := []edit{{n, `""` + text[:n]}}
	if key := text[1 : n-1]; !strings.ContainsAny(key, "'\n;&|") || !strings.ContainsAny(key, "' \t\n") {
		edits = slices.Insert(edits, 0, edit{n, `["` + strings.ReplaceAll(key, `"`, "") + `"]`})
	}
	if strings.HasPrefix(text[n:], "=") {
		end := n + wordLength(text[n:])
		edits = slices.Insert(edits, len(edits)-1, edit{end, text[:end] + ";"})
	}
	return edits
}

// repairArrayPrefix handles an array that is assigned before a command.
func repairArrayPrefix(text string) []edit {
	n := 1 + constructLength(text[1:])
	return []edit{{n, text[:n] + ";"}}
}

func repairTest(text string) []edit {
	for i := len("[["); i < len(text); i += max(1, wordLength(text[i:])) {
		if text[i:i+wordLength(text[i:])] == "]]" {
			return []edit{{i, "[[ " + unknownWith(text[:i]) + " "}}
		}
	}
	return nil
}

// repairNegation handles a ! that is doubled or alone.
func repairNegation(text string) []edit {
	if rest, doubled := strings.CutPrefix(strings.TrimLeft(text[1:], " \t"), "! "); doubled {
		return []edit{{len(text) - len(rest), ""}}
	}
	return []edit{{1, "! :"}}
}

// repairName handles a loop's variable or a function whose name is not valid.
func repairName(text string) []edit {
	start := len(text) - len(strings.TrimLeft(text[wordLength(text):], " \t"))
	if n := wordLength(text[start:]); n > 0 {
		return []edit{{start + n, text[:start] + "_"}}
	}
	return nil
}

// repairHereDocument handles a delimiter that holds a $, is missing or is followed by a bracket,
// and a body with an expansion that is not closed.
func repairHereDocument(text string) []edit {
	operator := len(text) - len(strings.TrimLeft(strings.TrimPrefix(text[2:], "-"), " \t"))
	word := text[operator:][:wordLength(text[operator:])]
	bodyStart := operator + len(word) + len(firstLine(text[operator+len(word):])) + 1
	if word == "" {
		return nil
	}
	delimiter := strings.NewReplacer(`"`, "", "'", "", `\`, "").Replace(word)
	newWord, newDelimiter := "'"+mask(delimiter)+"'", mask(delimiter)
	if delimiter == word {
		newWord = newDelimiter
	}
	if !strings.ContainsAny(word, "$`") {
		newWord, newDelimiter = word, delimiter
	}
	head := text[:operator] + newWord + text[operator+len(word):bodyStart-1] + "\n"
	bodyStart = min(bodyStart, len(text))
	rewrite := func(bodyEnd, end int, after string) []edit {
		body := text[bodyStart:bodyEnd]
		if delimiter == word {
			body = maskUnclosed(body)
		}
		if body != "" && !strings.HasSuffix(body, "\n") {
			body += "\n"
		}
		return []edit{{end, head + body + newDelimiter + after}}
	}
	var beforeBracket []edit
	for at := bodyStart; at < len(text); at += len(firstLine(text[at:])) + 1 {
		line := firstLine(text[at:])
		end := at + len(line)
		if text[2] == '-' {
			line = strings.TrimLeft(line, "\t")
		}
		if rest, ok := strings.CutPrefix(line, delimiter); ok && rest == "" {
			return append(beforeBracket, rewrite(at, end, "")...)
		} else if ok && beforeBracket == nil && strings.ContainsAny(rest[:1], ")`") {
			beforeBracket = rewrite(at, end-len(rest), "\n")
		}
	}
	return append(beforeBracket, rewrite(len(text), len(text), "\n")...)
}

// maskUnclosed makes plain text of each expansion that a here-document opens and does not close.
func maskUnclosed(body string) string {
	var b strings.Builder
	for i := 0; i < len(body); {
		n := 1
		if body[i] == '\\' {
			n = min(2, len(body)-i)
		} else if opensExpansion(body[i:]) {
			n = constructLength(body[i:])
		}
		if n == 0 { // Bash gives up on the body here
			return b.String() + strings.NewReplacer("$", mask("$"), "`", mask("`")).Replace(body[i:])
		}
		b.WriteString(body[i : i+n])
		i += n
	}
	return b.String()
}
