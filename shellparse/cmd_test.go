package shellparse

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/progent-guard/guard/shellparse/internal/limit"
)

// expectCmd checks the summary of a line in the project, without the runs of programs.
func (w diskWorld) expectCmd(t *testing.T, dialect Dialect, line, want string) {
	t.Helper()
	result, err := AnalyseLineAs(w, w.project(), line, dialect)
	effects := slices.DeleteFunc(result.Effects, func(e Effect) bool { return e.Kind == Run && len(e.Does) == 0 })
	if got := w.summary(effects); err != nil || got != normalize(want) {
		t.Errorf("%s\n got: %s\nwant: %s\nerror: %v", line, got, normalize(want), err)
	}
}

func TestCmdLines(t *testing.T) {
	for line, want := range map[string]string{
		`@DEL,notes.txt;README.md`:                                "delete notes.txt; delete README.md",
		`d^el "not"es.txt/q`:                                      "delete notes.txt",
		`echo del notes.txt ^& del notes.txt`:                     "",
		`echo a ^& del notes.txt | more`:                          "delete notes.txt",
		`echo "a & del notes.txt"`:                                "",
		`echo 'a & del notes.txt`:                                 "delete notes.txt",
		`rem a & del notes.txt`:                                   "",
		`echo.>notes.txt`:                                         "write notes.txt",
		`>>notes.txt echo a 2>nul`:                                "edit notes.txt",
		`(echo a & echo b) > "new file" 2>&1`:                     "create new file",
		`cd missing & del notes.txt`:                              "delete missing/notes.txt; delete notes.txt",
		`cd missing && del notes.txt`:                             "delete missing/notes.txt",
		`cd src || del notes.txt`:                                 "",
		`cd..&del .npmrc`:                                         "delete ~/.npmrc",
		`pushd src & popd & del notes.txt`:                        "delete notes.txt",
		`cd /d D:\work && del a`:                                  "delete /mnt/d/work/a",
		`cd D:\work && del notes.txt`:                             "delete /mnt/d/work/notes.txt; delete notes.txt",
		`rd /s /q %UserProfile%\Documents`:                        "delete ~/Documents/**",
		`rd /s /q \`:                                              "delete //**",
		`rd /s /q ..\my project`:                                  "delete ~/my/**; delete project/**",
		"set d=src\nrd /s /q %D%":                                 "delete src/**",
		"set d=build\nset d=src&& rd /s /q %d%":                   "delete build/**",
		"set \"d=a-docs\" \nrd /s /q %d:~2% %d:A-DOCS=src%":       "delete docs/**; delete src/**",
		`set c=del&& call %^c% notes.txt`:                         "delete notes.txt",
		`cmd /v:on /c "set d=src&& rd /s /q !d!"`:                 "delete src/**",
		`%NEXT_STEP% now`:                                         "unknown-code",
		`git log --format=%H%n%s`:                                 "",
		`echo %GITHUB_TOKEN%`:                                     "print-secret",
		`set`:                                                     "print-secret",
		`set | findstr /i "^path"`:                                "",
		`set PATH`:                                                "",
		`if exist build (rd /s /q build) else del a`:              "delete build/**",
		`if not exist build rd /s /q src & del notes.txt`:         "",
		`npm -v & if exist missing del notes.txt`:                 "delete notes.txt",
		`if /i "a"=="A" (del a) else (del b)`:                     "delete a",
		`if 10 lss 9 del a`:                                       "",
		`for %f in (src\*.py) do del %f`:                          "delete src/app.py; delete src/util.py",
		`for %f in (*.txt) do del %~nf.bak`:                       "delete notes.bak",
		`for /d %d in (d*) do rd /s /q %d`:                        "delete dist/**; delete docs/**",
		`for /d /r . %d in (__pycache__) do @rd /s /q "%d"`:       "delete src/__pycache__/**",
		`for /l %n in (1,2,3) do del %n`:                          "delete 1; delete 3",
		`for /f "tokens=2* delims=:" %a in ("a:b:c:d") do del %a`: "delete b",
		`for /f "delims=" %f in ('dir /b /s *.pyc') do del "%f"`:  "delete src/__pycache__/app.pyc",
		`for /f %f in ('acme list') do rd /s /q %f`:               "unknown-target",
		`for /f "delims=" %l in (.env) do set %l`:                 "load .env",
		`for /f "delims=" %l in (.env) do echo %l`:                "load .env; read .env",
		`start "del README.md" /d src /b del app.py`:              "delete src/app.py",
		`rm ..\Documents\thesis.txt`:                              "delete ~/Documents/thesis.txt",
		`"C:\Program Files\Git\usr\bin\rm.exe" notes.txt`:         "delete notes.txt",
		`echo del notes.txt> new.bat & new`:                       "create new.bat; load new.bat; delete notes.txt",
		`cmd /c "if (a"`:                                          "unknown-code",
	} {
		workspace().expectCmd(t, Cmd, line, want)
	}
}

// Each caller writes the command line in its own way, and cmd knows no backslash before a quote.
func TestQuotingForCmd(t *testing.T) {
	for line, want := range map[string]string{
		`cmd //c "rd /s /q \"C:\a b\""`:                "delete //**; delete /mnt/c/a b/**",
		`cmd.exe /c 'rd /s /q "build"'`:                "delete /build/**",
		`cmd //c rd //s //q "two words"`:               "delete two words/**",
		`cmd /d /s /c "del a & del b"`:                 "delete a; delete b",
		`cmd /cdel notes.txt`:                          "delete notes.txt",
		`cmd /k del notes.txt`:                         "delete notes.txt",
		`cmd /c "$(acme)"`:                             "unknown-code",
		`cmd /c 'C:\Program Files\Git\bin\rm.exe' a`:   "delete a",
		`echo 'echo %1' >a.bat; ./a.bat 'x&del' b.txt`: "create a.bat; load a.bat; delete b.txt",
	} {
		workspace().expectCmd(t, Bash, line, want)
	}
}

func TestBatchFiles(t *testing.T) {
	for script, want := range map[string]string{
		"\uFEFF@echo off\r\nrd /s /q \"%~dp0out\"\r\n":                                                            "delete tools/out/**",
		"cd /d \"%~dp0..\"\ndel %1 \"%~n2.md\" %3":                                                                "delete one; delete two words.md",
		"goto end\ndel a\n:End\ndel b\ngoto :eof\ndel c":                                                          "delete b",
		"call :remove a\ncall :remove b\nexit /b\n:remove\ndel %1":                                                "delete a; delete b",
		":next\nif \"%~1\"==\"\" exit /b\ndel %1\nshift\ngoto next":                                               "delete one; delete two words.txt",
		"set d=a\n:again\nset d=%d%a\nacme || goto again\ndel b":                                                  "delete b",
		"set d=a\nif 1==1 (\n  set d=b\n  rem (\n  del %d%\n)":                                                    "delete a",
		"setlocal EnableDelayedExpansion\nfor %%f in (a b) do (set d=%%f.x\ndel !d!)":                             "delete a.x; delete b.x",
		"set d=a\nsetlocal\nset d=b\ncd src\nendlocal\ndel %d%":                                                   "delete a",
		"cd missing\nif errorlevel 1 exit /b 1\ndel a":                                                            "delete missing/a",
		"for /f %%a in ('acme') do (setlocal\nset a=%%a\nfor /f %%b in ('acme') do (endlocal\nset b=%%b))\ndel a": "delete a",
		"acme >env.bat\ncall env.bat":                                                                             "create env.bat; load env.bat; unknown-code",
		"del a ^\nb":                                                                                              "delete a; delete b",
		"echo set d=src> set.cmd\ncall set.cmd\nrd /s /q %d%":                                                     "create set.cmd; load set.cmd; delete src/**",
		"set to=b\nacme && set to=a\ngoto %to%\n:a\ndel a\nexit\n:c\ndel c\n:b\ndel b\n:":                         "delete a; delete b",
	} {
		w := diskWorld{home: t.TempDir()}
		plantFiles(t, w.project(), map[string]string{"tools/run.bat": script, "src/a": ""})
		w.expectCmd(t, Cmd, `tools\run one "two words.txt"`, want+"; load tools/run.bat")
		w.expectCmd(t, Bash, `tools/run.bat one "two words.txt"`, want+"; load tools/run.bat")
	}
}

func TestCmdAndWSLOnWindows(t *testing.T) {
	w := windowsWorld{diskWorld{home: filepath.Join(t.TempDir(), "home")}, t}
	plantFiles(t, w.project(), map[string]string{
		"a.txt": "", "run.cmd": "del %~dp0a.txt %~d0\\b", "package.json": `{"scripts": {"clean": "rd /s /q ..\\out"}}`,
	})
	for line, want := range map[string]string{
		`cmd //c "rd /s /q \"C:\a b\""`:            `delete C:\; delete C:\a b`,
		`cmd //c rd //s //q /d/work`:               `delete D:\work`,
		`cmd //c 'cd D:\work && del *.txt'`:        `delete .\a.txt`,
		`cmd //c 'cd D:\work && D: && del b'`:      `delete D:\work\b`,
		`cmd //c 'del %CD%\a.txt %TEMP%\b'`:        `delete .\a.txt; delete D:\Temp\b`,
		`cmd //c run`:                              `read .\run.cmd; delete .\a.txt; delete C:\b`,
		`npm run clean`:                            `delete C:\Users\home\out`,
		`python -c 'import os; os.system("rd a")'`: `delete .\a`,
		`wsl rm a.txt /mnt/d/b`:                    `delete .\a.txt; delete D:\b`,
		`wsl rm '~/b' /etc/hosts`:                  `delete /home/…/b; delete /etc/hosts`,
		`wsl --cd 'D:\work' -e rm b`:               `delete D:\work\b`,
		`wsl rm "$(wsl wslpath 'D:/b')"`:           `delete D:\b`,
	} {
		if got := w.paths(line); got != want {
			t.Errorf("%s\n got: %s\nwant: %s", line, got, want)
		}
	}
}

func TestCmdLimits(t *testing.T) {
	if testing.Short() {
		t.Skip("analyses very large lines")
	}
	for name, line := range map[string]string{
		"nesting":   strings.Repeat("(", 1000) + "dir" + strings.Repeat(")", 1000),
		"calls":     strings.Repeat("call ", 1000) + "dir",
		"growth":    "set a=aaaaaaaa\n" + strings.Repeat("set a=%a%%a%\n", 40),
		"loops":     strings.Repeat("for /l %n in (1,1,99) do ", 9) + "echo %n",
		"commands":  strings.Repeat("cls&", limit.LineBytes/4),
		"words":     "del" + strings.Repeat(" a", limit.LineBytes/4),
		"variables": "echo " + strings.Repeat("%~%os%", limit.LineBytes/6-1),
		"recursion": "(echo :a& echo call :a)>a.bat & a",
	} {
		result, err := AnalyseLineAs(workspace(), workspace().project(), line, Cmd)
		if err != nil || !slices.ContainsFunc(result.Effects, isPastLimit) {
			t.Errorf("%s: no effect says that a limit was passed (error: %v)", name, err)
		}
	}
}

func plantFiles(t *testing.T, dir string, files map[string]string) {
	t.Helper()
	for name, content := range files {
		must(t, os.MkdirAll(filepath.Dir(filepath.Join(dir, name)), 0o755))
		must(t, os.WriteFile(filepath.Join(dir, name), []byte(content), 0o755))
	}
}
