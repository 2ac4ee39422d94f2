package mask

import (
	"encoding/binary"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"
	"unicode/utf16"

	"github.com/progent-guard/guard/guard/internal/rawjson"
	"github.com/progent-guard/guard/guard/internal/state"
	"github.com/progent-guard/guard/guard/internal/system"
	"github.com/progent-guard/guard/guard/internal/workspace"
	"github.com/progent-guard/guard/internal/credential"
	"github.com/progent-guard/guard/internal/wellknown"
)

const (
	// Each call searches nearEntries of the project, the top first. All of a larger one, up to maxEntries, is
	// searched once in surveyLifetime.
	nearEntries, maxEntries = 300, 500_000
	surveyLifetime          = 5 * time.Minute
	// maxBytes bounds what one call reads of all secret files together.
	maxBytes = 4 << 20
)

// A survey is what is remembered about a project, since it is slow to find out.
type survey struct {
	Time  time.Time    `json:"time"`
	Files []state.Text `json:"files,omitempty"`
}

func (m *Masker) record(suffix string) string {
	return filepath.Join(m.stateDir, "mask", state.Key(m.in.Workspace.Root)+suffix)
}

func isFresh(made time.Time) bool { return time.Since(made).Abs() < surveyLifetime }

// readFiles returns the secrets of the project's files and the user's.
func (m *Masker) readFiles(dir string) (secrets []credential.Secret) {
	ws := m.in.Workspace
	var own []string
	for folder := range system.Paths().Upward(dir) {
		if own = append(own, m.list(folder, m.isNamedSecret)...); folder == ws.Root || !system.Paths().Within(folder, ws.Root) {
			break
		}
	}
	own = slices.Concat(own, m.session.SecretFiles, m.list(ws.Home, m.isNamedSecret))
	done, size := map[string]bool{}, 0
	users := m.userFiles()
	for _, file := range slices.Concat(own, users, m.projectFiles()) {
		if done[file] || size > maxBytes {
			continue
		}
		content := m.read(file)
		done[file], size = true, size+len(content)
		// A tool's own settings, and Terraform's state, are full of random ids.
		anyName := !slices.Contains(users, file) && !strings.Contains(file, ".tfstate")
		for _, s := range secretsIn(filepath.Base(file), content, anyName) {
			s.File = file
			secrets = append(secrets, s)
		}
	}
	return secrets
}

func (m *Masker) isNamedSecret(dir, name string) bool {
	return m.files.MayBeNamed(name) && m.files.Has(filepath.Join(dir, name))
}

// list returns the files of one folder that are secret. One that cannot be listed has none.
func (m *Masker) list(dir string, isSecret func(dir, name string) bool) []string {
	files, _ := search(dir, 0, isSecret)
	return files
}

func (m *Masker) userFiles() (files []string) {
	has := func(dir, name string) bool { return m.files.Has(filepath.Join(dir, name)) }
	for _, place := range m.files.UserPlaces() {
		switch info, err := os.Stat(place); {
		case err != nil:
		case !info.IsDir():
			files = append(files, place)
		case m.files.Has(place):
			const entries = 40 // its credentials are at the top, and below may be logs and programs
			found, _ := search(place, entries, has)
			files = append(files, found...)
		default:
			files = append(files, m.list(place, has)...)
		}
	}
	return files
}

// projectFiles searches a small project anew, and takes a large one's files from its survey.
func (m *Masker) projectFiles() []string {
	ws := m.in.Workspace
	files, complete := search(ws.Root, nearEntries, m.isNamedSecret)
	if complete || system.Paths().IsRoot(ws.Root) || system.Paths().Within(ws.Home, ws.Root) {
		return files
	}
	record := state.Record[survey]{Path: m.record(".json"), Version: 1, NoSync: true}
	last, _ := record.Read() // a damaged one is made anew
	if !isFresh(last.Time) {
		last = survey{Time: time.Now()}
		all, _ := search(ws.Root, maxEntries, m.isNamedSecret)
		for _, file := range all {
			last.Files = append(last.Files, state.Text(file))
		}
		store(record, last)
	}
	for _, file := range last.Files {
		files = append(files, string(file))
	}
	return files
}

// store replaces a record, even a damaged one. After a failure the work is only done again.
func store[T any](record state.Record[T], value T) {
	set := func(old *T) error { *old = value; return nil }
	if record.Update(set) != nil && record.Remove() == nil {
		_ = record.Update(set)
	}
}

// search lists root, and then the folders under it, breadth first, until it has seen more than limit entries
// or a second has passed, as it may on a network drive. It skips dependencies.
func search(root string, limit int, isSecret func(dir, name string) bool) (files []string, complete bool) {
	const maxInFolder = 2000
	queue, seen, start := []string{root}, 0, time.Now()
	for complete = true; len(queue) > 0 && seen <= limit && time.Since(start) < time.Second; queue = queue[1:] {
		dir := queue[0]
		folder, err := system.OpenFile(dir, os.O_RDONLY, 0)
		if err != nil {
			continue
		}
		most := max(maxInFolder, limit)
		entries, _ := folder.ReadDir(most)
		folder.Close()
		seen, complete = seen+len(entries)+1, complete && len(entries) < most
		for _, entry := range entries {
			switch name := entry.Name(); {
			case !entry.IsDir() && isSecret(dir, name):
				files = append(files, filepath.Join(dir, name))
			case entry.IsDir() && name != ".git" && !wellknown.IsDependencyFolder(name):
				queue = append(queue, filepath.Join(dir, name))
			}
		}
	}
	slices.SortStableFunc(files, func(a, b string) int { return len(a) - len(b) })
	return files, complete && len(queue) == 0
}

// read returns the text of a file, or "" if it is binary or cannot be read. Of a large file it returns the start.
func (m *Masker) read(path string) string {
	if workspace.IsVirtual(path) {
		return ""
	}
	data, _ := m.in.Workspace.ReadFile(path, credential.MaxFileBytes)
	text := string(data)
	if strings.HasPrefix(text, "\xff\xfe") { // UTF-16, as Windows PowerShell writes it
		units := make([]uint16, len(data)/2)
		_, _ = binary.Decode(data, binary.LittleEndian, units) // the length fits
		text = string(utf16.Decode(units))
	}
	if strings.Contains(text, "\x00") {
		return ""
	}
	return strings.ReplaceAll(strings.TrimPrefix(text, "\ufeff"), "\r", "\n")
}

func secretsIn(fileName, content string, anyName bool) (secrets []credential.Secret) {
	if strings.HasPrefix(strings.TrimSpace(content), "{") {
		err := rawjson.Strings([]byte(content), func(t rawjson.Text) {
			name := t.Key()
			if name == "value" && len(t.Keys) > 1 { // an output of Terraform's
				name = t.Keys[len(t.Keys)-2]
			}
			if !t.IsKey {
				secrets = append(secrets, credential.InSetting(name, t.Value, anyName)...)
			}
		})
		if err == nil {
			return secrets
		}
	}
	return append(secrets, credential.InLines(fileName, content, anyName)...)
}
