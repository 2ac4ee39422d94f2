// Package cmdline joins and splits Windows command lines.
//
// Windows hands a program one line, not a list of arguments. Most callers quote so that [Split] gives
// their arguments back. But cmd, batch files and wsl read the line in their own ways, and PowerShell
// has an older way to write it. Such a caller puts what it really writes in [process.Word.Raw].
package cmdline

import (
	"cmp"
	"slices"
	"strings"
	"unicode"

	"github.com/progent-guard/guard/internal/fspath"
	"github.com/progent-guard/guard/shellparse/internal/process"
	"github.com/progent-guard/guard/shellparse/internal/value"
)

// Join returns the command line that words make.
func Join(words []process.Word) string {
	parts := make([]string, len(words))
	for i, w := range words {
		parts[i] = cmp.Or(w.Raw, quote(w))
	}
	return strings.Join(parts, " ")
}

// quote writes an argument as Git Bash, WSL and most libraries do: a quote in it gets a backslash.
func quote(w process.Word) string {
	if w.Text != "" && !strings.ContainsAny(w.Text, " \t\r\n\"") && (w.Splits || value.Known(w.Text)) {
		return w.Text
	}
	quoted, slashes := []byte{'"'}, 0
	for _, c := range []byte(w.Text) {
		if c == '"' {
			quoted = append(quoted, strings.Repeat(`\`, slashes+1)...)
		}
		if slashes++; c != '\\' {
			slashes = 0
		}
		quoted = append(quoted, c)
	}
	return string(quoted) + strings.Repeat(`\`, slashes) + `"`
}

// Legacy returns the words that a program gets from PowerShell's legacy passing, which Windows PowerShell
// uses for every program, and PowerShell 7 for cmd and batch files. It drops empty arguments, puts quotes around
// one that has a space outside its own quotes, and escapes no quote.
func Legacy(args []process.Word) []process.Word {
	var parts []string
	for _, w := range args {
		if w.Raw != "" {
			parts = append(parts, w.Raw)
		} else if hasBareSpace(w.Text) || !w.Splits && !value.Known(w.Text) && !strings.Contains(w.Text, `"`) {
			slashes := w.Text[len(strings.TrimRight(w.Text, `\`)):]
			parts = append(parts, `"`+w.Text+slashes+`"`)
		} else {
			parts = append(parts, w.Text)
		}
	}
	return Split(strings.Join(parts, " "))
}

func hasBareSpace(text string) bool {
	var quoted, escaped bool
	for _, r := range text {
		if unicode.IsSpace(r) && !quoted {
			return true
		}
		quoted, escaped = quoted != (r == '"' && !escaped), r == '\\'
	}
	return false
}

// Split reads arguments as the C runtime does. Backslashes are special only before a quote: each pair
// is one, and an odd one makes the quote plain. Inside quotes, two quotes are a plain one.
func Split(line string) (words []process.Word) {
	for line = strings.TrimLeft(line, " \t"); line != ""; line = strings.TrimLeft(line, " \t") {
		w := firstWord(line)
		words, line = append(words, w), line[len(w.Raw):]
	}
	return words
}

func firstWord(line string) (w process.Word) {
	var text []byte
	at, slashes, quoted := 0, 0, false
	for ; at < len(line) && (quoted || line[at] != ' ' && line[at] != '\t'); at++ {
		c := line[at]
		if c == '"' {
			text = text[:len(text)-(slashes+1)/2]
		}
		switch {
		case c != '"' || slashes%2 == 1:
			w.Splits = w.Splits || !quoted && value.StartsUnknown(line[at:])
			text = append(text, c)
		case quoted && strings.HasPrefix(line[at:], `""`):
			text, at = append(text, c), at+1
		default:
			quoted = !quoted
		}
		if slashes++; c != '\\' {
			slashes = 0
		}
	}
	w.Text, w.Raw = string(text), line[:at]
	return w
}

// FromGitBash returns the arguments that Git Bash gives a Windows program. It respells a path,
// and drops the second slash that keeps it from taking a switch for one.
func FromGitBash(p process.Process, words []process.Word) []process.Word {
	words = slices.Clone(words)
	for i, w := range words {
		rest, isRooted := strings.CutPrefix(w.Text, "/")
		switch first, after, _ := strings.Cut(rest, "/"); {
		case !isRooted || w.Raw != "":
		case first == "" && after != "" && !strings.Contains(after, "/"):
			words[i].Text = rest
		case p.Paths.OnWindows() && len(after) > len("s/q"):
			words[i].Text = fspath.ToWindows(p.Abs(w.Text))
		}
	}
	return words
}

// WithPaths respells the arguments that are plainly paths with a drive or with backslashes,
// for a program whose description knows only slashes.
func WithPaths(p process.Process, words []process.Word) []process.Word {
	words = slices.Clone(words)
	for i, w := range words {
		flag, name := "", w.Text
		if before, after, attached := strings.Cut(name, "="); attached && strings.HasPrefix(before, "-") {
			flag, name = before+"=", after
		}
		first, _, hasBackslash := strings.Cut(name, `\`)
		if fspath.Windows.IsAbs(name) && fspath.StartsWithDrive(name) && !strings.Contains(name[len("C:"):], ":") ||
			hasBackslash && first != "" && (p.IsDir(first) || value.StartsUnknown(first)) && !strings.Contains(name, ":") {
			words[i].Text = flag + process.WindowsName(p, name)
		}
	}
	return words
}
