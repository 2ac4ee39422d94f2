package shellparse

import (
	"encoding/binary"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"unicode/utf16"

	"github.com/progent-guard/guard/shellparse/internal/limit"
	"github.com/progent-guard/guard/shellparse/internal/powershell/syntax"
)

// expectPowerShell checks the summary of a line, without the cmdlets that it runs.
func (w diskWorld) expectPowerShell(t *testing.T, line, want string, dialect Dialect) {
	t.Helper()
	result, err := AnalyseLineAs(w, w.project(), line, dialect)
	if got := w.summary(result.Effects, programsLike("*-*|*::*|pwsh|powershell", result.Effects)...); err != nil || got != normalize(want) {
		t.Errorf("%s\n got: %s\nwant: %s\nerror: %v", line, got, normalize(want), err)
	}
}

func TestPowerShell(t *testing.T) {
	for line, want := range map[string]string{
		`$f = 'notes.txt'; & { $f = 'README.md' }; ri $f`:                                      "delete notes.txt",
		`$f = 'notes.txt'; . { $f = 'README.md' }; ri $f`:                                      "delete README.md",
		`$f = 'notes.txt'; function set-f { $script:f = 'README.md' }; set-f; ri $f`:           "delete README.md",
		`function pick($n) { if ($n -gt 1) { return 'notes.txt' }; 'README.md' }; ri (pick 2)`: "delete notes.txt",
		`$h = @{ p = 'notes.txt' }; $g = $h; if (Test-Path x) { $g.p = 'README.md' }; ri $h.p`: "delete notes.txt; delete README.md",
		`'notes.txt', 'README.md' | % { $f = $_; $_ } | % { ri $f }`:                           "delete notes.txt; delete README.md",
		`'notes.txt', 'README.md' | % { $_; exit } | ri`:                                       "delete notes.txt; delete README.md",
		`try { throw 'x'; ri README.md } catch { ri notes.txt }`:                               "delete notes.txt",
		`function f { try { return } finally { ri notes.txt } }; f`:                            "delete notes.txt",
		`$d = $null; if (Test-Path docs) { $d = 'docs' }; if ($d) { ri "$d/*" }`:               "delete docs/guide.md",
		`switch ('b') { a { ri README.md } b { ri notes.txt } default { ri docs } }`:           "delete notes.txt",
		`$i = 0; while ($i -lt 2) { $i++; 'x' > "build/$i" }`:                                  "create build/1; create build/2",
		`gci docs | Rename-Item -NewName { $_.BaseName + '.txt' }`:                             "read docs/guide.md; create docs/guide.txt; delete docs/guide.md",
		`$PSDefaultParameterValues['Remove-Item:Path'] = 'notes.txt'; Remove-Item`:             "delete notes.txt",
		`$WhatIfPreference = $true; ri notes.txt; [IO.File]::Delete('README.md')`:              "delete README.md",
		`ri notes.txt -WhatIf:(Test-Path x)`:                                                   "delete notes.txt",
		`function f { f }; f`:                                                                  "unknown-code",
		`& $command`:                                                                           "run …; unknown-code",
		`$key = $env:API_TOKEN; $key.Length; $key -eq 'x'`:                                     "",
		`$o = '{}' | ConvertFrom-Json; $o.key = $env:API_TOKEN; $o`:                            "print-secret",
		`gc .env | % { $_.Split('=')[0] }`:                                                     "load .env",
		`gc .env | % { $_.Split('=')[1] }`:                                                     "load .env; read .env",
		`(gc .env) -replace '=.*', '=***'`:                                                     "load .env",
		`rm -rf .$name`:                                                                        "run rm; delete ./**; unknown-target",
		`$ps = [powershell]::Create(); $null = $ps.AddScript('ri notes.txt'); $ps.Invoke()`:    "delete notes.txt",
	} {
		workspace().expectPowerShell(t, line, want, PowerShell)
	}
}

func TestPowerShellScripts(t *testing.T) {
	w := buildWorkspace(t.TempDir())
	const code = "param([string]$Name = 'notes.txt', [switch]$Keep)\r\nif (-not $Keep) {\r\n  Remove-Item \"$PSScriptRoot\\$Name\"\r\n}\r\n"
	wide := []byte("\xff\xfe")
	for _, unit := range utf16.Encode([]rune(code)) {
		wide = binary.LittleEndian.AppendUint16(wide, unit)
	}
	for name, content := range map[string]string{"bom.ps1": "\uFEFF" + code, "wide.ps1": string(wide), "tool": "#!/usr/bin/env pwsh\n" + code, "bad.ps1": "if ("} {
		must(t, os.WriteFile(filepath.Join(w.project(), name), []byte(content), 0o755))
	}
	w.expectPowerShell(t, `.\bom.ps1`, "load bom.ps1; delete notes.txt", PowerShell)
	w.expectPowerShell(t, `cd src; ..\wide -n README.md`, "load wide.ps1; delete README.md", PowerShell)
	w.expectPowerShell(t, `. ./bom.ps1 -Keep; ri $Name`, "load bom.ps1; delete notes.txt", PowerShell)
	w.expectPowerShell(t, `pwsh -File wide.ps1 -Keep`, "load wide.ps1", Bash)
	w.expectPowerShell(t, `pwsh wide.ps1 README.md '-Keep:$false'`, "load wide.ps1; delete README.md", Bash)
	w.expectPowerShell(t, `./tool`, "run tool; load tool; delete notes.txt", Bash)
	w.expectPowerShell(t, `pwsh bad.ps1`, "load bad.ps1; unknown-code", Bash)
}

func TestWindowsPowerShellQuoting(t *testing.T) {
	const code = `ok 'say "a b"' '' x,y`
	for shell, want := range map[string][]string{"pwsh": {"ok", `say "a b"`, "", "x,y"}, "powershell.exe": {"ok", "say a", "b", "x", "y"}} {
		effects, err := Argv(workspace(), workspace().project(), []string{shell, "-Command", code})
		must(t, err)
		if got := effects[len(effects)-1].Command.Argv; !slices.Equal(got, want) {
			t.Errorf("%s passes %q, want %q", shell, got, want)
		}
	}
}

func TestPowerShellSpans(t *testing.T) {
	for line, want := range map[string]string{
		`if ($true) { git push -f origin 'my branch' 2>&1 | Out-Null }`: `git push -f origin 'my branch'`,
		`& git push -f`:                   `git push -f`,
		`& 'git' push -f`:                 "",
		`git push 2>$null -f`:             "",
		`$a = 'push', '-f'; git $a`:       "",
		`iex 'git push -f'`:               "",
		`Start-Process git 'push -f'`:     "",
		`pwsh -Command 'git push -f'`:     "",
		`Set-Alias g git; g push --force`: "",
	} {
		result, err := AnalyseLineAs(workspace(), workspace().project(), line, PowerShell)
		must(t, err)
		at := slices.IndexFunc(result.Effects, func(e Effect) bool { return e.Kind == Run && e.Command.Program == "git" })
		if start, end, _ := result.Effects[at].Command.Span(); line[start:end] != want {
			t.Errorf("%s: the span is %q, want %q", line, line[start:end], want)
		}
	}
}

func TestPowerShellConduct(t *testing.T) {
	for line, want := range map[string][2]bool{
		`gci src -Recurse | ? Name -like *.py | Sort-Object Name | Format-Table`: {true, false},
		`cd src; git status --short 2>$null | select -First 5`:                   {true, false},
		`gc README.md > $null`:                          {true, false},
		`gc README.md > build/a`:                        {false, false},
		`Invoke-Pester`:                                 {false, false},
		`gci *.none | % { npm test }`:                   {false, false},
		`if ((gc notes.txt -Raw) -eq 'x') { npm test }`: {false, false},
		`Start-Process node`:                            {false, true},
		`Start-Process node -Wait`:                      {false, false},
		`npm test &`:                                    {false, true},
		`Start-Job { Get-Date }`:                        {false, true},
	} {
		result, err := AnalyseLineAs(workspace(), workspace().project(), line, PowerShell)
		if got := [2]bool{result.ChangesNothing, result.LeavesRunning}; err != nil || got != want {
			t.Errorf("%s: changes nothing and leaves running: %v, want %v (%v)", line, got, want, err)
		}
	}
}

func TestPowerShellLimits(t *testing.T) {
	if testing.Short() {
		t.Skip("runs lines up to their limits")
	}
	for _, line := range []string{
		strings.Repeat("(", 100_000), strings.Repeat(`"$(`, 100_000), strings.Repeat("!", 100_000) + "1", strings.Repeat("$a = ", 100_000) + "1",
		"1" + strings.Repeat("+1", 100_000), "$a" + strings.Repeat(".b", 100_000), strings.Repeat("a;", 900_000),
		`$s = 'x'; 1..99 | % { $s += $s }`, `$a = 1, 2; 1..99 | % { $a += $a }`, `$c = 'iex "$c "'; iex $c; Set-Alias a a; a`,
	} {
		result, err := AnalyseLineAs(gitless{workspace()}, workspace().project(), line, PowerShell)
		if err != nil || !slices.ContainsFunc(result.Effects, isPastLimit) {
			t.Errorf("%.30s is not past a limit: %v", line, err)
		}
	}
}

func FuzzPowerShell(f *testing.F) {
	for _, code := range powerShellSamples(f) {
		f.Add(code)
	}
	fuzzDialect(f, PowerShell, powerShellGrammar)
}

func FuzzPowerShellParser(f *testing.F) {
	for _, code := range powerShellSamples(f) {
		f.Add(code)
	}
	f.Fuzz(func(t *testing.T, code string) {
		defer func() {
			if cause := recover(); cause != nil {
				if _, isLimit := cause.(limit.Exceeded); !isLimit {
					panic(cause)
				}
			}
		}()
		if script, err := syntax.Parse(code); err == nil && script.Span.End != len(code) {
			t.Errorf("it ends at %d of %d", script.Span.End, len(code))
		}
	})
}

// BenchmarkPowerShell analyses lines that do the same in each dialect.
func BenchmarkPowerShell(b *testing.B) {
	w := gitless{workspace()}
	pairs := [][2]string{
		{`git status --short; git log --oneline -3`, `git status --short; git log --oneline -3`},
		{`cd src; npm test 2>&1 | tail -5`, `cd src; npm test 2>&1 | Select-Object -Last 5`},
		{`grep -n TODO src/*.py | head -30`, `Select-String TODO src\*.py | Select-Object -First 30`},
		{`rm -rf build dist; mkdir -p out`, `Remove-Item -Recurse -Force build, dist; New-Item -ItemType Directory -Force out`},
		{`for f in src/*.py; do echo "== $f"; cat "$f"; done`, `foreach ($f in Get-ChildItem src\*.py) { "== $f"; Get-Content $f }`},
		{"cat >out.txt <<'END'\nsome text\nEND", "Set-Content out.txt @'\nsome text\n'@"},
	}
	for i, dialect := range []Dialect{Bash, PowerShell} {
		b.Run(string(dialect), func(b *testing.B) {
			for b.Loop() {
				for _, pair := range pairs {
					if _, err := AnalyseLineAs(w, w.project(), pair[i], dialect); err != nil {
						b.Fatal(err)
					}
				}
			}
		})
	}
}
