package lift

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/progent-guard/guard/guard/internal/state"
	"github.com/progent-guard/guard/guard/internal/workspace"
	"github.com/progent-guard/guard/rules"
)

// Appended returns the text of a policy file with rules added at its end, and the policy that this makes.
// The file need not exist.
func Appended(file, added string) (text []byte, policy *rules.Policy, err error) {
	if text, err = state.ReadFile(file); errors.Is(err, fs.ErrNotExist) {
		text = []byte("version = 1\n")
	} else if err != nil {
		return nil, nil, err
	}
	if len(text) > 0 && text[len(text)-1] != '\n' {
		text = append(text, '\n')
	}
	text = append(text, "\n"+added...)
	policy, err = rules.Parse(file, workspace.Resolve(filepath.Dir(file)), text)
	return text, policy, err
}

// Save adds rules to a policy file, unless that would break it. A link stays a link, and the mode is kept.
func Save(stateDir, file, added string) error {
	unlock, err := state.Lock(filepath.Join(stateDir, "policy.lock"))
	if err != nil {
		return err
	}
	defer unlock()
	text, _, err := Appended(file, added)
	if err != nil {
		return err
	}
	target, mode := workspace.Resolve(file), fs.FileMode(0o600)
	if info, err := os.Stat(target); err == nil {
		mode = info.Mode().Perm()
	} else if err := state.MkdirAll(filepath.Dir(target)); err != nil {
		return err
	}
	return state.WriteFile(target, text, mode)
}
