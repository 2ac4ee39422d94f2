package agents

import (
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/BurntSushi/toml"

	"github.com/progent-guard/guard/guard/internal/state"
	"github.com/progent-guard/guard/guard/internal/workspace"
	"github.com/progent-guard/guard/internal/fspath"
)

// readFile treats a missing file as empty.
func readFile(path string) ([]byte, error) {
	info, err := os.Stat(path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil, nil
	case err != nil:
		return nil, err
	case !info.Mode().IsRegular() || info.Size() > maxPayload:
		return nil, errors.New("it is not a regular file of a sensible size")
	}
	return os.ReadFile(path)
}

// writeFile replaces a file atomically, keeping its mode and any symlink to it.
func writeFile(path string, data []byte) error {
	path = workspace.Resolve(path)
	mode := fs.FileMode(0o644)
	if info, err := os.Stat(path); err == nil {
		if mode = info.Mode().Perm(); mode&0o222 == 0 {
			return errors.New("it is read-only")
		}
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	return state.WriteFile(path, data, mode)
}

// filesIn lists a folder's files that end in a suffix.
func filesIn(dir, suffix string) []string {
	var files []string
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		if strings.HasSuffix(entry.Name(), suffix) {
			files = append(files, filepath.Join(dir, entry.Name()))
		}
	}
	return files
}

// readSettings returns a settings file's content. TOML is converted to JSON.
func readSettings(path string) ([]byte, error) {
	data, err := readFile(path)
	if err != nil || len(data) == 0 || filepath.Ext(path) != ".toml" {
		return data, err
	}
	return tomlToJSON(data)
}

func tomlToJSON(data []byte) ([]byte, error) {
	table := map[string]any{}
	if err := toml.Unmarshal(data, &table); err != nil {
		return nil, err
	}
	return json.Marshal(table)
}

// settingsIn returns the settings in a file, or nil if it cannot be read.
func settingsIn(path string) object {
	data, _ := readSettings(path)
	d, err := parseDocument(data)
	if err != nil {
		return nil
	}
	return plain(&d.root)
}

// switchedOff reports a problem if a setting, such as "features.hooks", has the value off. The files are in
// order of precedence, and the first that has the setting decides.
func switchedOff(setting, off string, files ...string) []string {
	keys := strings.Split(setting, ".")
	last := keys[len(keys)-1]
	for _, file := range files {
		table := settingsIn(file)
		for _, key := range keys[:len(keys)-1] {
			table = table.child(key)
		}
		if string(table[last]) == off {
			return []string{setting + " is " + off + " in " + file}
		} else if table.has(last) {
			break
		}
	}
	return nil
}

// variablesSet reports a problem for each of the variables that is set to a true value.
func (s Site) variablesSet(names ...string) []string {
	var problems []string
	for _, name := range names {
		if value := s.Getenv(name); value != "" && value != "0" && value != "false" {
			problems = append(problems, name+" is set, which turns the hook off")
		}
	}
	return problems
}

// projectIsIn reports whether one of the folders holds the project.
func (s Site) projectIsIn(folders ...string) bool {
	return slices.ContainsFunc(folders, func(dir string) bool {
		return fspath.Host().Within(s.Project, workspace.Resolve(dir))
	})
}
