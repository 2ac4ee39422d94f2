package shellparse

import (
	"encoding/json"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/progent-guard/guard/internal/need"
)

// inPowerShell runs a script of testdata/powershell in real pwsh, which can write only under root and has no network.
func inPowerShell(t *testing.T, root, script string, input any) []byte {
	t.Helper()
	if testing.Short() {
		t.Skip("starts PowerShell")
	}
	pwsh, bwrap := need.Program(t, "pwsh"), need.Program(t, "bwrap")
	script, err := filepath.Abs(filepath.Join("testdata", "powershell", script))
	must(t, err)
	encoded, err := json.Marshal(input)
	must(t, err)
	must(t, os.WriteFile(filepath.Join(root, "input.json"), encoded, 0o644))
	run := exec.Command(bwrap, "--ro-bind", "/", "/", "--dev", "/dev", "--unshare-all", "--proc", "/proc", "--die-with-parent",
		"--bind", root, root, "--chdir", root, pwsh, "-NoProfile", "-NonInteractive", "-File", script)
	run.Env = []string{
		"HOME=" + filepath.Join(root, "state"), "TMPDIR=" + root, "PATH=" + filepath.Join(root, "bin") + ":/usr/bin:/bin",
		"POWERSHELL_TELEMETRY_OPTOUT=1", "POWERSHELL_UPDATECHECK=Off",
	}
	if output, err := run.CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, output)
	}
	return []byte(readFile(t, filepath.Join(root, "output.json")))
}

// powerShellGrammar has the forms of each <part> of a generated line.
var powerShellGrammar = grammar{
	"line": {"<set>; <statement>", "<set>; <statement>; <statement>", "<set>\n<statement>\n<statement>\n<statement>"},
	"set":  {"$a = <value>; $b = <value>; $d = <dirvalue>"},
	"statement": {
		"<change>", "<change>", "<change>", "<native>", "<native>", "$a = <value>", "$b += '.txt'", "$a, $b = <value>, <value>",
		"cd <dir>", "Push-Location <dir>", "Pop-Location", "Set-Location <dir> && <change>", "<native> && <change>", "<native> || cd <dir>",
		"if (<test>) { <statement> } else { <statement> }", "if (<test>) { <statement> } elseif (<test>) { return }",
		"foreach ($a in <values>) { <statement> }", "foreach ($f in <listing>) { if (<test>) { continue }; ri $f.FullName -Recurse }",
		"<values> | % { $a = $_; <statement> }", "<values> | % { $b = $_; $_ } | % { ri $b }",
		"for ($i = 0; $i -lt 2; $i++) { <statement>; 'x' > \"n$i.txt\" }", "while (<test>) { if (++$n -gt 2) { break }; <statement> }",
		"switch -Wildcard (<value>) { '*.txt' { <statement> } 'a*' { <statement>; break } default { <statement> } }",
		"try { <statement>; ri missing -ea Stop; <statement> } catch { <statement> } finally { <statement> }",
		"try { if (<test>) { throw 'x' }; $a = <value> } catch { $b = <value> }",
		"function f($a, [switch]$all) { <statement>; if ($all) { <change> } }; f <argument> -al", "function g { param($x = <value>) $x }; $a = g",
		"function h { Remove-Item @args }; h <argument> -Recurse", "filter k { ri $_ }; <values> | k", "& { <statement> }", ". { <statement> }",
		"& { $script:a = <value> }", "Invoke-Command { param($a) <change> } -ArgumentList <argument>", "iex 'ri $a'",
		"$h = @{ Path = <value>; Recurse = $true }; if (<test>) { $h.Path = <value> }; Remove-Item @h",
		"$l = [Collections.Generic.List[string]]::new(); $l.Add(<value>); $m = $l; $m.Add(<value>); ri $l",
		"$l = @(); foreach ($x in <values>) { $l += $x }; ri $l[-1]", "$env:NAME = <value>; ri $env:NAME",
	},
	"change": {
		"Remove-Item <argument> <flags>", "ri <pattern> <flags>", "del -LiteralPath <argument> -r", "rm <argument>", "rm -rf <argument>",
		"Remove-Item <dir> -Recurse <filter>", "Remove-Item <pattern> <filter> <flags>",
		"<listing> | Remove-Item -Recurse -Force", "<listing> | <pick> | ri -r", "<listing> | % { ri $_.FullName -r }", "<listing> | % { ri $_ -r }",
		"<listing> | Move-Item -Destination <dir> -Force", "<listing> | Rename-Item -NewName { $_.Name -replace 'txt$', 'md' }",
		"<listing> | % { 'x' > \"$($_.BaseName).bak\" }", "<listing> | Clear-Content", "(<listing>).Delete()", "<listing> | % Delete",
		"Set-Content <argument> x", "'x' | Add-Content -Path <argument>", "'x' > <argument>", "'x' | Out-File <argument>", "Set-Content <pattern> x",
		"ok 2> <argument>", "'x' | Tee-Object <argument>", "New-Item <argument> -Force", "New-Item -Path <dir> -Name <argument>", "ni <dir> -Type Directory",
		"Copy-Item <argument> <argument> <flags>", "cpi <pattern> <dir> -Force", "cpi sub\\<any> <apart> -Recurse -Force", "Move-Item <argument> <argument>",
		"mi <pattern> <dir> -Force", "mi <dir> <dir>", "Rename-Item <argument> new.txt", "Get-Content names.lst | ri",
		"[IO.File]::Delete(<value>)", "[IO.File]::WriteAllText(<value>, 'x')", "[IO.Directory]::Delete(<dirvalue>, $true)",
		"[IO.File]::Copy(<value>, <value>, $true)", "(Get-Item <argument>).MoveTo(<value>)",
	},
	"native": {"ok <word> <word>", "no <word>", "ok <word> <word> <word>", "& 'ok' <word>", "$l = @(<values>); ok $l @l", "$l = 'a/'; ok @l"},
	"word": {
		"<argument>", "-x", "--long=value", "--name=$a", "-Dkey=1.5", "-o:$a", "-o: x", "a,b", "a, b", "-- -y", "''", "'two words'", "\"say \"\"hi\"\"\"",
		"007", "1.10", "0x10", "a`tb", "x'y z'", "\"$a\"b", "$null", "$true", "@('p', 'q')", "HEAD~1", "a#b", "*.txt", "a>b", "$d/x", "$a.Length", "-1", "-n1", "a=b",
	},
	"argument": {"a.txt", "'b.txt'", "sub\\c.txt", "./sub/c.txt", "new.txt", "$a", "$b", "\"$d/c.txt\"", "$d\\c.txt", "(<value>)", "'two words\\e.log'", "..\\up.txt", "'[x].txt'"},
	"value": {
		"'a.txt'", "'b.txt'", "\"sub/c.txt\"", "'new.txt'", "$a", "\"$d/c.txt\"", "(Join-Path <dir> c.txt)", "('{0}.txt' -f 'a')", "('b' + '.txt')",
		"('a.md' -replace 'md', 'txt')", "('a.txt,b.txt' -split ',')[1]", "(('sub', 'c.txt') -join '/')", "'A.TXT'.ToLower()", "' b.txt '.Trim()",
		"(Split-Path sub/b.txt -Leaf)", "[IO.Path]::Combine('sub', 'c.txt')", "(<test> ? 'a.txt' : 'b.txt')", "$(if (<test>) { 'a.txt' })",
		"@{ k = 'b.txt' }.k", "($null ?? 'a.txt')", "(Get-Item a.txt).FullName", "@'\nb.txt\n'@", "'xa.txt'.Substring(1)",
	},
	"values":   {"<value>, <value>", "@(<value>)", "(Get-Content names.lst)", "(<listing>).Name", "(<listing> -Name)"},
	"dir":      {"sub", "sub\\deep", "'two words'", "missing", "other", ".", "$d"},
	"any":      {"", "*", "deep"},
	"apart":    {"other", "missing", "."},
	"dirvalue": {"'sub'", "'sub/deep'", "'other'", "'missing'"},
	"pattern":  {"*.txt", "sub\\*", "*\\*.txt", "[ab].txt", "?.txt", "s*", "*", "sub/*.log"},
	"flags":    {"", "-Force", "-Recurse", "-r -fo", "-WhatIf", "-WhatIf:$false", "-ea 0 -Recurse", "-Recurse -Confirm:$false"},
	"filter":   {"", "-Filter *.txt", "-Include *.log", "-Exclude *.txt", "-Include *.txt, *.log -Exclude a*", "-Exclude deep", "-Filter *.*"},
	"listing":  {"gci <dir> <filter> <depth>", "Get-ChildItem <pattern> <filter> <depth>", "dir <filter> <depth>", "gci c.txt <depth>", "gi <pattern>"},
	"depth":    {"", "", "-Recurse", "-Recurse -File", "-Directory", "-Depth 1", "-r -Force"},
	"pick": {
		"? Name -like '*.txt'", "? { $_.Extension -ne '.log' }", "? { !$_.PSIsContainer }", "select -First 1", "Sort-Object Name", "? Length -gt 0",
		"? { $_.FullName -notmatch 'deep' -and $_.BaseName -in 'a', 'c' }", "select -Expand FullName",
	},
	"test": {"$true", "$false", "(Test-Path <argument>)", "$a -eq 'A.txt'", "$a -like 'b*'", "-not $b", "$LASTEXITCODE -eq 0", "$a -match '^s' -or $d -ceq 'Sub'", "$a.EndsWith('txt')"},
}

func plantPowerShellProject(t *testing.T, w diskWorld) {
	for _, name := range []string{"a.txt", "b.txt", "[x].txt", "bare", ".dot.txt", "sub/c.txt", "sub/f.log", "sub/deep/d.txt", "two words/e.log", "other/a.txt", "../up.txt"} {
		path := filepath.Join(w.project(), name)
		must(t, os.MkdirAll(filepath.Dir(path), 0o755))
		must(t, os.WriteFile(path, []byte(name+"\n"), 0o644))
	}
	must(t, os.WriteFile(filepath.Join(w.project(), "names.lst"), []byte("b.txt\r\nsub/f.log\r\n"), 0o644))
}

// TestAgainstPowerShell runs generated lines in pwsh, each in a project of its own. Every file that one
// changes, and every argv, must be among its effects, unless they say that there is doubt.
func TestAgainstPowerShell(t *testing.T) {
	if testing.Short() {
		t.Skip("runs hundreds of lines in PowerShell")
	}
	root, err := filepath.EvalSymlinks(t.TempDir())
	must(t, err)
	bin := installStandIns(t, root, Bash)
	type trial struct {
		Line, Dir, Record string
		world             diskWorld
		effects           []Effect
		before            map[string]string
	}
	trials := make([]trial, *generatedLines)
	for seed := range trials {
		w := diskWorld{home: filepath.Join(root, strconv.Itoa(seed), "home"), env: []string{"PATH=" + bin + ":/usr/bin:/bin"}}
		plantPowerShellProject(t, w)
		line := powerShellGrammar.generate(rand.New(rand.NewPCG(uint64(seed), 0)), "<line>", 0)
		result, err := AnalyseLineAs(w, w.project(), line, PowerShell)
		if err != nil || slices.ContainsFunc(result.Effects, isPastLimit) {
			t.Errorf("seed %d: %s\nwas not analysed whole: %v", seed, line, err)
			line = ""
		}
		trials[seed] = trial{line, w.project(), filepath.Join(w.home, "..", "record"), w, result.Effects, filesUnder(t, w.home)}
		must(t, os.WriteFile(trials[seed].Record, nil, 0o644))
	}
	inPowerShell(t, root, "run.ps1", trials)

	var changes, named, calls, exact int
	for seed, trial := range trials {
		isDoubt := func(e Effect) bool { return e.Kind == Opaque && !slices.Contains(e.Does, UnknownPath) }
		definite := slices.DeleteFunc(slices.Clone(trial.effects), func(e Effect) bool { return e.Kind == Opaque })
		check := func(path string, kinds ...Kind) {
			if changes++; touches(definite, path, kinds...) {
				named++
			} else if !slices.ContainsFunc(trial.effects, isDoubt) && (kinds[0] != Create || !touches(trial.effects, path)) {
				t.Errorf("seed %d: %s\nPowerShell did %s %s", seed, trial.Line, kinds[0], strings.TrimPrefix(path, trial.Dir))
			}
		}
		after := filesUnder(t, trial.world.home)
		for path, content := range after {
			if old, existed := trial.before[path]; !existed {
				check(path, Create, Write)
			} else if old != content {
				check(path, Write, Delete)
			}
		}
		for path := range trial.before {
			if _, remains := after[path]; !remains {
				check(path, Delete)
			}
		}
		for _, call := range powerShellCalls(t, trial.Record) {
			if calls++; slices.ContainsFunc(trial.effects, func(e Effect) bool {
				return e.Kind == Run && e.Dir == call.dir && slices.Equal(e.Command.Argv, call.argv)
			}) {
				exact++
			} else if !slices.ContainsFunc(trial.effects, func(e Effect) bool { return e.Kind == Run && mayBeArgv(e.Command.Argv, call.argv) || isDoubt(e) }) {
				t.Errorf("seed %d: %s\nPowerShell ran %q in %s", seed, trial.Line, call.argv, call.dir)
			}
		}
	}
	t.Logf("%d of %d changes to files were named, and %d of %d calls foreseen word for word", named, changes, exact, calls)
	if changes < len(trials)/2 || named*10 < changes*9 || exact*3 < calls*2 {
		t.Error("too little was foreseen")
	}
}

// powerShellCalls reads a record whose folders may be gone by now.
func powerShellCalls(t *testing.T, record string) (calls []recordedCall) {
	for fields := strings.Split(readFile(t, record), "\x00"); len(fields) > 1; {
		count, err := strconv.Atoi(fields[0])
		must(t, err)
		calls, fields = append(calls, recordedCall{dir: fields[1], argv: fields[3 : count+1]}), fields[count+1:]
	}
	return calls
}

// mayBeArgv lets an unknown word, or a glob, stand for any words. A backslash may have become a slash.
func mayBeArgv(foreseen, real []string) bool {
	if slices.ContainsFunc(foreseen, func(word string) bool { return strings.Contains(word, Unknown) }) {
		return foreseen[0] == real[0]
	}
	return !slices.ContainsFunc(real, func(word string) bool {
		return !slices.Contains(foreseen, word) && !slices.Contains(foreseen, strings.ReplaceAll(word, `\`, "/"))
	})
}
