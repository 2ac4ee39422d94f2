package rules

import (
	"io/fs"
	"strings"
	"testing"

	"github.com/progent-guard/guard/internal/fspath"
	"github.com/progent-guard/guard/shellparse"
)

const (
	windowsHome    = `C:\Users\me`
	windowsProject = windowsHome + `\project`
)

// windowsMachine is a Windows machine with no files. It takes only its own paths, and none on a share.
type windowsMachine struct{ t *testing.T }

func (m windowsMachine) look(path string) {
	if !fspath.StartsWithDrive(path) || strings.Contains(path, "/") {
		m.t.Errorf("the machine was asked about %q", path)
	}
}

func (windowsMachine) Folders() Folders {
	return Folders{Project: windowsProject, Home: windowsHome, Config: windowsHome + `\.config`, State: windowsHome + `\.local\state`}
}

func (windowsMachine) Place(path string) Place {
	switch {
	case fspath.Windows.Within(path, windowsProject):
		return Project
	case path == `\\.\PhysicalDrive0`:
		return Disk
	}
	return Outside
}

func (m windowsMachine) Loses(e shellparse.Effect) bool { m.look(e.Resolved); return false }
func (m windowsMachine) Ignored(dir string) bool        { m.look(dir); return false }
func (m windowsMachine) Resolve(path string) string     { m.look(path); return path }
func (windowsMachine) Woken() []string                  { return nil }

func (m windowsMachine) Lstat(path string) (fs.FileInfo, error) {
	m.look(path)
	return nil, fs.ErrNotExist
}
func (m windowsMachine) ReadDir(path string) ([]fs.DirEntry, error) {
	m.look(path)
	return nil, fs.ErrNotExist
}
func (m windowsMachine) LayersAbove(path string) ([]Layer, error) { m.look(path); return nil, nil }

// check takes lines of "KIND PATH => RULE", in which a delete takes the whole tree.
func (m windowsMachine) check(stack Stack, cases string) {
	m.t.Helper()
	for line := range strings.Lines(strings.TrimSpace(cases)) {
		action, want, _ := strings.Cut(strings.TrimSpace(line), " =>")
		kind, path, _ := strings.Cut(strings.Replace(action, "~", windowsHome, 1), " ")
		e := shellparse.Effect{Kind: shellparse.Kind(kind), Dir: windowsProject, Path: path, Resolved: path}
		if e.Kind == shellparse.Delete {
			e.Reach = shellparse.Tree
		}
		judgement, err := stack.Judge(m, []shellparse.Effect{e})
		if err != nil {
			m.t.Fatal(err)
		}
		got := judgement.Results[0]
		if got.Rule != strings.TrimSpace(want) || got.Rule != "" && !strings.HasPrefix(got.Path, path) {
			m.t.Errorf("%s: got %q on %s, want%s", action, got.Rule, got.Path, want)
		}
	}
}

func TestBuiltinRulesOnWindows(t *testing.T) {
	windowsMachine{t}.check(nil, `
		delete D:\ => files.wipe
		delete \\nas\share\ => files.wipe
		delete C:\WINDOWS\system32 => files.wipe
		delete C:\Program Files (x86) => files.wipe
		delete C:\Program Files\Git => files.wipe
		delete C:\Users\jo => files.wipe
		delete ~ => files.wipe
		delete D:\old => files.outside-project
		delete ~\project => files.project
		delete ~\project\.git => git.delete-repository
		delete ~\project\windows =>
		write \\.\PhysicalDrive0 => files.disk-device
		write ~\project\.progent.toml => guard.policy
		write ~\.claude\settings.json => guard.agent-hooks
		write C:\Program Files\Git\etc\profile => persistence.shell
		create ~\OneDrive\Documents\WindowsPowerShell\Microsoft.PowerShell_profile.ps1 => persistence.shell
		create ~\AppData\Roaming\Microsoft\Windows\Start Menu\Programs\StartUp\a.lnk => persistence.services
		create C:\Windows\System32\Tasks\sync => persistence.services
		read ~\project\.env => secrets.env-file
		read \\nas\share\id_rsa => secrets.private-key
		read D:\keys\server.ppk => secrets.private-key
		read ~\.aws\credentials => secrets.credentials
		read C:\Users\jo\.aws\credentials => secrets.credentials
		read ~\AppData\Roaming\Microsoft\Windows\PowerShell\PSReadLine\ConsoleHost_history.txt => secrets.credentials
		read ~\AppData\Local\Microsoft\Edge\User Data\Default\Login Data => secrets.keychain
		read ~\AppData\Roaming\gcloud\active_config =>
		read ~\AppData\Roaming\Code\User\settings.json =>
		read C:\Windows\System32\drivers\etc\hosts =>`)
}

func parseDenial(t *testing.T, pattern string) *Policy {
	t.Helper()
	policy, err := Parse("user", windowsProject, []byte("[[path]]\nid = 'own'\ndecision = 'deny'\nmatch = '"+pattern+"'"))
	if err != nil {
		t.Fatal(err)
	}
	return policy
}

func TestWindowsPatterns(t *testing.T) {
	for pattern, path := range map[string]string{
		`D:/data`:           `D:\data\a.csv`,
		`d:\data\*.csv`:     `D:\data\a.csv`,
		`D:/data\**\*.csv`:  `D:\data\x\a.csv`,
		`{D,E}:\data`:       `E:\data\a.csv`,
		`*:/data`:           `F:\data\a.csv`,
		`/d/data`:           `D:\data\a.csv`,
		`/mnt/d/data`:       `D:\data\a.csv`,
		`/**/a.csv`:         `D:\data\a.csv`,
		`\\nas\share\data`:  `\\nas\share\data\a.csv`,
		`~\Documents\*.csv`: `~\Documents\a.csv`,
		`~/Documents`:       `~\Documents\a.csv`,
		`.\src\gen`:         `~\project\src\gen\a.csv`,
		`src/gen`:           `~\project\src\gen\a.csv`,
	} {
		t.Run(pattern, func(t *testing.T) {
			stack := Stack{{Policy: parseDenial(t, pattern), Kind: User}}
			windowsMachine{t}.check(stack, "read "+path+" => own\nread C:\\jo\\b.csv =>")
		})
	}
}

func TestCompareKnowsBothSpellings(t *testing.T) {
	if widenings := Compare(parseDenial(t, `D:\data\*.csv`), parseDenial(t, "d:/data/*.{csv,tsv}")); widenings != nil {
		t.Errorf("a wider denial widens: %v", widenings)
	}
	widenings := Compare(parseDenial(t, `D:\data`), parseDenial(t, "E:/data"))
	if len(widenings) == 0 || widenings[0].Example == nil {
		t.Errorf("a denial that moves to another drive has no example: %v", widenings)
	}
}

func TestProgramsWithExtensions(t *testing.T) {
	w := newWorld(t)
	const rules = "[[command]]\nmatch = 'git push'\ndecision = 'deny'\n"
	w.check(Stack{w.layer(User, rules)}, `
		run git.exe push => deny
		run GIT.CMD push => deny
		run git.txt push => allow`)
	lifted := w.layer(User, rules+"[[command]]\nmatch = 'git.exe'\ndecision = 'allow'\npriority = 1\n")
	if Compare(w.layer(User, rules).Policy, lifted.Policy) == nil {
		t.Error("an allow for git.exe is taken to leave a denial of git as it was")
	}
}

func TestLintFindsBackslashesThatEscape(t *testing.T) {
	for pattern, warns := range map[string]bool{`src\gen`: true, `src\*.gen`: true, `src\\x`: false, `.\src\gen`: false, `D:\data`: false, `a\[b`: false} {
		if problems := parseDenial(t, pattern).Lint(Surroundings{}); (problems != nil) != warns {
			t.Errorf("%s: %v", pattern, problems)
		}
	}
}
