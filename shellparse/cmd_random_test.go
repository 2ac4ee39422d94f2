package shellparse

import (
	"flag"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/progent-guard/guard/internal/wine"
	"github.com/progent-guard/guard/shellparse/internal/limit"
)

var generatedBatches = flag.Uint64("batches", 200, "how many generated batch files to run in Wine's cmd")

// cmdGrammar lists what each symbol may become. It leaves out what Wine 8 gets wrong: it runs both
// sides of && and ||, and the else branch after a loop.
var cmdGrammar = map[string][]string{
	"<script>": {
		"<line>", "<line>\n<line>", "set v=<bare>\n<line>\n<line>", "setlocal enabledelayedexpansion\nset v=<bare>& del /q !v!\n<line>",
		"goto skip\n<line>\n:skip\n<line>", "call :sub <name>\n<line>\ngoto :eof\n:sub\n<change> %1\n<line>",
		"if exist <name> (\n<command>\n) else (\n<command>\n)", "setlocal\ncd <folder>\n<line>\nendlocal\n<line>",
	},
	"<line>": {
		"<command>", "<command>", "<command> & <command>", "(<command>) & <command>",
		"cd <folder> & <command>", "pushd <folder> & <command> & popd & <command>", "if exist <name> <command>", "if not exist <name> <command>",
		`if "%v%"=="<bare>" (<command>) else <command>`, `cmd /c "<command>"`, "cmd /c <command>", "call <command>",
		`for %%f in (<pattern>) do <change> "%%f"`, `for /d %%d in (*) do <change> "%%d"`, `for /r %%f in (*.txt) do <change> "%%~dpnf.log"`,
		`for /l %%n in (1,1,2) do echo.>%%n.txt`, `for /f "tokens=2 delims=:" %%a in ("x:<bare>:y") do <change> %%a`,
		`for /f "delims=" %%f in ('dir /b <pattern>') do <change> "%%f"`,
	},
	"<command>": {
		"<change> <name>", "<change> <name> <name>", "del /q <pattern>", "del /s /q <pattern>", "erase/f/q <name>", "rd <folder>", "RD/S/Q <folder>",
		"copy /y <name> <name>", "copy /y <pattern> <folder>", "copy /y <name>+<name> <name>", "move /y <name> <name>", "move /y <pattern> <folder>",
		"ren <name> <new>", "ren <pattern> *.bak", "md <new>", "type <name> > <name>", "echo said>><name>", "><name> echo said", "type nul 2><name>",
		"xcopy <folder> <folder> /e /i /y /q", "xcopy <pattern> <folder> /i /y /q", `<change> "%~dp0project\<bare>"`, `<change> "%cd%\<bare>"`,
	},
	"<change>":  {"del /q", "DEL /F /Q", "d^el /q", "rd /s /q", "rmdir /q /s", "del /s /q"},
	"<name>":    {"<bare>", "<bare>", `"<bare>"`, `.\<bare>`, `"two words\e.txt"`, "<folder>", "<new>", `..\other.txt`},
	"<bare>":    {"a.txt", "b.txt", "a.log", "plain", `sub\c.txt`, `sub\deep\d.log`, "sub"},
	"<folder>":  {"sub", `sub\deep`, `"two words"`, "empty", "missing"},
	"<pattern>": {"*.txt", "*.*", "*", "?.log", "a*", `sub\*`, `sub\*.txt`, "plain.*", "*.htm"},
	"<new>":     {"new", "new.txt", "b.txt"},
}

func generateCmd(random *rand.Rand, text string) string {
	return regexp.MustCompile(`<[a-z]+>`).ReplaceAllStringFunc(text, func(symbol string) string {
		choices := cmdGrammar[symbol]
		return generateCmd(random, choices[random.IntN(len(choices))])
	})
}

// TestAgainstWinesCmd runs generated batch files. Each file that one changes must be among its effects.
// Wine's cmd is a reimplementation, so this proves nothing of Microsoft's.
func TestAgainstWinesCmd(t *testing.T) {
	machine := wine.New(t)
	type trial struct {
		home, script string
		before       map[string]string
		effects      []Effect
	}
	trials, driver := make([]trial, *generatedBatches), "@echo off\r\n"
	for seed := range trials {
		home := fmt.Sprintf(`C:\trials\%d\home`, seed)
		script := generateCmd(rand.New(rand.NewPCG(uint64(seed), 0)), "@echo off\nset v=plain\n<script>\n")
		machine.Write(home+`\run.bat`, strings.ReplaceAll(script, "\n", "\r\n"))
		for name := range strings.SplitSeq(`..\other.txt|a.txt|b.txt|a.log|plain|page.html|sub\c.txt|sub\a.txt|sub\deep\d.log|two words\e.txt`, "|") {
			machine.Write(home+`\project\`+name, name)
		}
		driver += fmt.Sprintf("cd /d %s\\project\r\nmd empty\r\ncmd /c ..\\run.bat <nul\r\n", home)
		w := diskWorld{home: machine.Path(home)}
		result, err := AnalyseLineAs(w, w.project(), `md empty & ..\run.bat`, Cmd)
		must(t, err)
		trials[seed] = trial{w.home, script, filesUnder(t, w.home), result.Effects}
	}
	machine.Write(`C:\driver.bat`, driver)
	machine.Run(`C:\`, "", "cmd", "/c", `C:\driver.bat`)

	var changed, doubted int
	for seed, trial := range trials {
		if slices.ContainsFunc(trial.effects, func(e Effect) bool { return e.Kind == Opaque }) {
			doubted++
			continue
		}
		expect := func(path string, kinds ...Kind) {
			if changed++; !touches(trial.effects, path, kinds...) {
				t.Errorf("seed %d:\n%sno effect would %s %s", seed, trial.script, kinds[0], path[len(trial.home):])
			}
		}
		after := filesUnder(t, trial.home)
		for path, content := range after {
			if old, existed := trial.before[path]; !existed || old != content {
				expect(path, Write, Create)
			}
		}
		for path := range trial.before {
			if _, exists := after[path]; !exists {
				expect(path, Delete, Write)
			}
		}
	}
	t.Logf("%d batch files changed %d files; the analysis had doubts about %d more", len(trials)-doubted, changed, doubted)
	if changed < len(trials) || doubted*20 > len(trials) {
		t.Errorf("only %d changes were compared, and %d batch files were passed over", changed, doubted)
	}
}

// Wine joins an argv as Git Bash and WSL do. Its cmd then takes the backslash before a quote for the drive's root.
func TestEscapedQuoteInWinesCmd(t *testing.T) {
	machine := wine.New(t)
	machine.Write(`C:\build\a`, "")
	machine.Write(`C:\project\build\a`, "")
	machine.Run(`C:\project`, "", "cmd", "/c", `rd /s /q "build"`)
	if left := filesUnder(t, machine.Path(`C:\`)); len(left) != 1 || len(filesUnder(t, machine.Path(`C:\project`))) != 1 {
		t.Errorf("these are left: %q", left)
	}
}

// FuzzCmd only analyses its text, as a line and as a batch file. That must never trip the analysis.
func FuzzCmd(f *testing.F) {
	for seed := range uint64(60) {
		f.Add(generateCmd(rand.New(rand.NewPCG(seed, 1)), "<script>"))
	}
	for _, line := range []string{
		`set "a=%path:~1,-2%%path:*r=x%" & set /a n+=1 & set /p b=<a.txt & shift & echo %* %~$PATH:1`, `start "" /d src wsl --cd ~ -e ls && cls || exit`,
		`robocopy src docs *.py /mir /xd a & forfiles /s /c "cmd /c del @file" & findstr /s /c:a *.* | sort /o a`, "for /f \"usebackq eol=# skip=1\" %%a in (`dir`) do D:",
	} {
		f.Add(line)
	}
	f.Fuzz(func(t *testing.T, text string) {
		w := withBatchFile{gitless{workspace()}, text}
		for _, line := range []string{text, `run.bat a "b c"`} {
			result, err := AnalyseLineAs(w, w.project(), line, Cmd)
			if err != nil && !strings.HasPrefix(err.Error(), "the line does not parse") {
				t.Fatal(err)
			}
			if len(result.Effects) > limit.Effects+1 {
				t.Errorf("%d effects are past the limit", len(result.Effects))
			}
		}
	})
}

// withBatchFile is a world whose project also has a run.bat with this text.
type withBatchFile struct {
	gitless
	text string
}

func (w withBatchFile) Lstat(path string) (fs.FileInfo, error) {
	return w.gitless.Lstat(strings.Replace(path, "/run.bat", "/README.md", 1))
}

func (w withBatchFile) ReadFile(path string, limit int64) ([]byte, error) {
	if strings.HasSuffix(path, "/run.bat") {
		return []byte(w.text), nil
	}
	return w.gitless.ReadFile(path, limit)
}
