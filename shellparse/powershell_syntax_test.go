package shellparse

import (
	"encoding/json"
	"errors"
	"flag"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/progent-guard/guard/shellparse/internal/powershell/syntax"
	"github.com/progent-guard/guard/shellparse/internal/programs/catalog"
	"github.com/progent-guard/guard/shellparse/internal/programs/data"
)

var realScripts = flag.String("scripts", "", "a glob of PowerShell scripts to compare the parsers on too")

// powerShellSamples returns code with every form of syntax, and the examples of the cmdlets.
func powerShellSamples(t testing.TB) []string {
	forms, errRead := os.ReadFile("testdata/powershell/syntax.txt")
	descriptions, err := data.Cmdlets()
	if err := errors.Join(errRead, err); err != nil {
		t.Fatal(err)
	}
	codes := strings.Split(string(forms), "\n\n")
	for _, d := range descriptions {
		codes = append(codes, slices.Sorted(maps.Keys(d.Examples))...)
	}
	return codes
}

// commandsIn lists the commands under a node, each as the text of its words with NULs between.
func commandsIn(code string, node reflect.Value) (commands []string) {
	switch node.Kind() {
	case reflect.Interface, reflect.Pointer:
		return commandsIn(code, node.Elem())
	case reflect.Slice, reflect.Map:
		for _, item := range node.Seq2() {
			commands = append(commands, commandsIn(code, item)...)
		}
	case reflect.Struct:
		if node.Type() == reflect.TypeFor[syntax.Command]() {
			c := node.Interface().(syntax.Command)
			words := []string{code[c.Name.Start:c.Name.End]}
			for _, arg := range c.Args {
				if words = append(words, code[arg.Start:arg.End]); arg.Verbatim {
					words[len(words)-1] = "--%\x00" + strings.TrimLeft(code[arg.Start+len("--%"):arg.End], " ")
				}
			}
			commands = append(commands, strings.Join(words, "\x00"))
		}
		for _, field := range node.Fields() {
			if field.CanInterface() {
				commands = append(commands, commandsIn(code, field)...)
			}
		}
	default:
	}
	return commands
}

// damage makes one small change to a line, of the kind that moves the ends of strings, comments and words.
func damage(random *rand.Rand, line string) string {
	pieces := []string{"", "", " ", "\n", "\r", "`", "`\n", "'", "\"", "#", "<# x #>", "$", "@", ".", ",", ":", "-", ";", "&", "|", ">", "(1)", "[0]", "{}", "“", "’", "–", "\u00a0", " --% ", "1", "!", "?", "=", "\\"}
	at := random.IntN(len(line))
	piece := pieces[random.IntN(len(pieces))]
	if piece == "" {
		return line[:at] + line[at+1:]
	}
	return line[:at] + piece + line[at:]
}

// TestPowerShellParser compares the parser with PowerShell's own. Where both read some code, they must find the
// same commands with the same words. What only PowerShell reads asks, and that must be rare.
func TestPowerShellParser(t *testing.T) {
	codes := powerShellSamples(t)
	scripts, err := filepath.Glob(*realScripts)
	must(t, err)
	for _, script := range scripts {
		codes = append(codes, strings.TrimPrefix(readFile(t, script), "\uFEFF"))
	}
	intact := len(codes) + int(*generatedLines)
	for seed := range 4 * *generatedLines {
		random := rand.New(rand.NewPCG(seed, 1))
		line := powerShellGrammar.generate(random, "<statement>", 1)
		if seed >= *generatedLines {
			line = damage(random, line)
		}
		codes = append(codes, line)
	}
	var theirs []struct {
		Parses   bool
		Commands []string
	}
	must(t, json.Unmarshal(inPowerShell(t, t.TempDir(), "parse.ps1", codes), &theirs))
	var valid, unread int
	for i, code := range codes {
		script, err := syntax.Parse(code)
		if !theirs[i].Parses {
			continue
		}
		if valid++; err != nil {
			if unread++; i < intact {
				t.Errorf("%.300q does not parse: %v", code, err)
			}
			continue
		}
		ours := commandsIn(code, reflect.ValueOf(script))
		for _, command := range theirs[i].Commands {
			if !slices.Contains(ours, command) {
				t.Errorf("%.300q\nlacks %.200q\nin %.300q", code, command, ours)
			}
		}
	}
	if t.Logf("%d of %d valid pieces of code were not read; %d were real scripts", unread, valid, len(scripts)); unread*50 > valid {
		t.Error("that is too many")
	}
}

// TestPowerShellBinder compares what aliases and shortened and positional parameters stand for with StaticParameterBinder.
func TestPowerShellBinder(t *testing.T) {
	var names []string
	for _, section := range catalog.Cmdlets.Sections {
		if section.Spec.Positional != "" {
			names = append(names, section.Names...)
		}
	}
	var calls []struct {
		Line, Cmdlet string
		Bound        []struct {
			Names []string
			Value string
		}
	}
	must(t, json.Unmarshal(inPowerShell(t, t.TempDir(), "bind.ps1", names), &calls))
	w, compared := workspace(), 0
	for _, call := range calls {
		result, err := AnalyseLineAs(w, w.project(), "& "+call.Line, PowerShell)
		at := slices.IndexFunc(result.Effects, func(e Effect) bool { return e.Kind == Run && e.Command.Program == call.Cmdlet })
		if err != nil || at < 0 {
			t.Errorf("%s does not run %s: %v", call.Line, call.Cmdlet, err)
			continue
		}
		section, _ := catalog.Cmdlets.Cmdlet(call.Cmdlet)
		for _, bound := range call.Bound {
			isDeclared := slices.ContainsFunc(bound.Names, section.Declares)
			// Where a value's type picks among parameters, the description names one, and the cmdlet's code tells them apart.
			byType := section.Declares("ScriptBlock") || section.Role(bound.Names[0]) == "" && !strings.Contains(bound.Names[0], "Path")
			if !isDeclared || byType && !strings.Contains(call.Line, " -"+strings.ToLower(bound.Names[0][:1])) {
				continue
			}
			compared++
			if flags := result.Effects[at].Command.Flags; !slices.ContainsFunc(flags, func(f Flag) bool {
				return slices.ContainsFunc(f.Names, func(name string) bool { return slices.Contains(bound.Names, name) }) &&
					(f.Value == bound.Value || bound.Value != "v1" && bound.Value != "v2")
			}) {
				t.Errorf("%s binds %s to %q, not %v", call.Line, bound.Names[0], bound.Value, flags)
			}
		}
	}
	if t.Logf("%d bindings were compared", compared); compared < 1000 {
		t.Error("that is too few")
	}
}
