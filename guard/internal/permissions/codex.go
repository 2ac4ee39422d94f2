package permissions

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
)

// starlarkToken matches a comment, a string, a name or any other character.
const starlarkToken = `#.*|"""(?s:.*?)"""|'''(?s:.*?)'''|"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*'|\w+|\S`

// maxAlternatives bounds the commands that one pattern stands for.
const maxAlternatives = 256

// readCodex reads the calls of prefix_rule whose arguments are literals. It evaluates no Starlark.
func readCodex(text []byte) (found []Rule, _ error) {
	tokens := slices.DeleteFunc(regexp.MustCompile(starlarkToken).FindAllString(string(text), -1),
		func(token string) bool { return token[0] == '#' })
	for i := 0; i+1 < len(tokens); i++ {
		if tokens[i+1] != "(" || !strings.HasSuffix(tokens[i], "_rule") && tokens[i] != "host_executable" {
			continue
		}
		arguments, length := splitItems(tokens[i+1:])
		named := map[string][]string{}
		for _, argument := range arguments {
			if len(argument) > 2 && argument[1] == "=" {
				named[argument[0]] = argument[2:]
			} else {
				named["pattern"] = argument
			}
		}
		if tokens[i] == "prefix_rule" {
			found = append(found, codexRules(named)...)
		} else {
			found = append(found, Rule{Text: strings.Join(tokens[i:i+1+length], ""), Problem: noMeaning})
		}
		i += length
	}
	return found, nil
}

// splitItems splits what lies in the brackets that tokens start with at its commas. It also counts the tokens up to the last bracket.
func splitItems(tokens []string) (items [][]string, length int) {
	depth, start := 0, 1
	for i, token := range tokens {
		switch token {
		case "(", "[":
			depth++
		case ")", "]":
			depth--
		}
		if depth == 0 || depth == 1 && token == "," {
			if i > start {
				items = append(items, tokens[start:i])
			}
			if start = i + 1; depth == 0 {
				return items, i + 1
			}
		}
	}
	return nil, len(tokens)
}

// literal returns the text of a single string, or "".
func literal(tokens []string) string {
	if len(tokens) != 1 || len(tokens[0]) < 2 || !strings.ContainsAny(tokens[0][:1], `"'`) {
		return ""
	}
	quote := tokens[0][:1]
	if strings.HasPrefix(tokens[0], quote+quote+quote) {
		quote = tokens[0][:3]
	}
	text := strings.TrimSuffix(strings.TrimPrefix(tokens[0], quote), quote)
	return strings.NewReplacer(`\"`, `"`, `\'`, `'`, `\\`, `\`).Replace(text)
}

// listItems returns the items of a list, or else the value itself as the only one.
func listItems(tokens []string) [][]string {
	if items, length := splitItems(tokens); length == len(tokens) && length > 0 && tokens[0] == "[" {
		return items
	}
	return [][]string{tokens}
}

func codexRules(named map[string][]string) (found []Rule) {
	decision := "allow"
	if written := named["decision"]; written != nil {
		decision = literal(written)
	}
	r := Rule{Text: cmp.Or(decision, "?") + " " + strings.Join(named["pattern"], ""), Reason: literal(named["justification"])}.decided(decision)
	lines := []string{""}
	for _, position := range listItems(named["pattern"]) {
		var longer []string
		for _, alternative := range listItems(position) {
			word := literal(alternative)
			if word == "" || strings.ContainsAny(word, " \t*") || len(longer)+len(lines) > maxAlternatives {
				return []Rule{r.skipped("its pattern is not a short list of plain words")}
			}
			for _, line := range lines {
				longer = append(longer, line+word+" ")
			}
		}
		lines = longer
	}
	for _, line := range lines {
		r.Text = strings.TrimSpace(decision + " " + line)
		found = append(found, r.forLine(line+"*"))
	}
	return found
}
