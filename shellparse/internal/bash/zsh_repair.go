package bash

import (
	"slices"
	"strings"
)

// zshRepairs returns the repairs for zsh, given those for Bash.
func zshRepairs(all []repair) []repair {
	all = slices.DeleteFunc(all, func(r repair) bool { return r.opener == "${" || r.opener == "[" })
	// In an array, the parser takes a word that starts with [ or = for a key or its value.
	for _, opener := range []string{"([", " [", "\t[", "\n[", "(=", " =", "\t=", "\n="} {
		all = append(all, replacing(opener, opener[:1]+`""`+opener[1:]))
	}
	return append(all,
		replacing("((", "( ("), // a pattern of case that starts with a group
		repair{"${", "", repairInnerBraces, false},
		repair{"${", faultInWord, repairZshExpansion, false},
		repair{"foreach", faultInWord, repairForeach, true},
		repair{"$", faultInWord, repairBareSubscript, false},
		repair{"if", faultInWord, repairShortIf, true},
	)
}

func replacing(opener, with string) repair {
	return repair{opener, "", func(string) []edit { return []edit{{len(opener), with}} }, false}
}

// repairInnerBraces handles ${name:-{a,b}}, which the parser ends at the first closing brace.
func repairInnerBraces(text string) []edit {
	end := constructLength(text)
	if end == 0 || !strings.Contains(text[2:end], "{") || strings.Contains(text[2:end], "${") {
		return nil
	}
	rest := text[end:][:strings.IndexByte(text[end:], '}')+1]
	if rest == "" || strings.ContainsAny(rest, blanks) {
		return nil
	}
	return []edit{{end + len(rest), text[:end-1] + mask("}") + rest}}
}

// repairForeach handles a body that starts with a block, which the parser takes for the whole body.
func repairForeach(text string) []edit {
	start := strings.IndexByte(firstLine(text), '(')
	if start < 0 {
		return nil
	}
	end := start + constructLength(text[start:])
	return []edit{{end, text[:end] + " :;"}}
}

// repairZshExpansion makes unknown code of an expansion that may assign, or expand its own result.
func repairZshExpansion(text string) []edit {
	edits := repairExpansion(text)
	if len(edits) == 0 {
		return nil
	}
	source := text[:edits[0].length]
	runs := strings.Contains(source, "=") || strings.Contains(source, "${~")
	for _, rest := range strings.Split(source, "${(")[1:] {
		flags, _, _ := strings.Cut(rest, "}")
		runs = runs || strings.ContainsAny(flags[:strings.LastIndexByte(flags, ')')+1], "e%~")
	}
	if runs {
		edits[0].with += "$(eval " + unknownWord + ")"
	}
	return edits
}

// repairBareSubscript handles $name[ where no subscript follows, as in a regular expression. zsh stops there.
func repairBareSubscript(text string) []edit {
	end := 1 + strings.IndexFunc(text[1:], func(r rune) bool { return r != '_' && !isAlphanumeric(r) })
	if end < 2 || text[end] != '[' {
		return nil
	}
	return []edit{{end, unknownWord + "${" + text[1:end] + "}"}}
}

func isAlphanumeric(r rune) bool {
	return r >= '0' && r <= '9' || r >= 'a' && r <= 'z' || r >= 'A' && r <= 'Z'
}

// repairShortIf handles `if [[ … ]] { … } elif (( … )) { … } else { … }` and `if [[ … ]] command`.
func repairShortIf(text string) []edit {
	var b strings.Builder
	at := 0
	for keyword := "if"; keyword == "if" || keyword == "elif" || keyword == "else"; {
		start := skipBlanks(text, at) + len(keyword)
		body, opener := skipBlanks(text, start), " "
		if keyword != "else" {
			body, opener = conditionEnd(text, start), "; then "
		}
		if body < 0 {
			return nil
		}
		end := listEnd(text, body)
		b.WriteString(text[at:body] + opener + text[body:end] + "\n")
		if at = end; keyword == "else" || !strings.HasPrefix(text[body:], "{") {
			break
		}
		next := text[skipBlanks(text, at):]
		if keyword = next[:wordLength(next)]; keyword == "if" {
			break
		}
	}
	return []edit{{at, b.String() + "fi"}}
}

func skipBlanks(text string, at int) int { return len(text) - len(strings.TrimLeft(text[at:], " \t")) }

// conditionEnd returns the start of what follows a condition that ends in a bracket, with no separator, or -1.
func conditionEnd(text string, at int) int {
	for at = skipBlanks(text, at); at < len(text) && !strings.ContainsAny(text[at:at+1], ";\n"); {
		end := tokenEnd(text, at)
		isClosed := strings.HasPrefix(text[at:], "[[") || text[at] == '(' || text[at] == '{'
		if at = skipBlanks(text, end); isClosed && at < len(text) && !strings.ContainsAny(text[at:at+1], ";\n&|<>") {
			return at
		}
	}
	return -1
}

// listEnd returns the end of a block, or of the commands up to a separator.
func listEnd(text string, at int) int {
	if strings.HasPrefix(text[at:], "{") {
		return tokenEnd(text, at)
	}
	for at < len(text) && !strings.ContainsAny(text[at:at+1], ";\n)}#") {
		at = skipBlanks(text, tokenEnd(text, at))
	}
	return at
}

// tokenEnd returns the end of the word, operator, or command in brackets that starts at an offset.
func tokenEnd(text string, at int) int {
	for depth := 0; at < len(text); {
		rest := text[at:]
		length := max(1, wordLength(rest))
		switch word := rest[:length]; {
		case rest[0] == '(':
			length = max(1, constructLength(rest))
		case rest[0] == '#' && depth > 0:
			length = len(firstLine(rest))
		case word == "{" || word == "[[":
			depth++
		case word == "}" || word == "]]":
			depth--
		}
		if at += length; depth <= 0 {
			break
		}
	}
	return at
}
