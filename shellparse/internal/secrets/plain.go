package secrets

import (
	"slices"
	"strings"

	"github.com/progent-guard/guard/internal/credential"
	"github.com/progent-guard/guard/internal/dotenv"
	"github.com/progent-guard/guard/shellparse/internal/effect"
	"github.com/progent-guard/guard/shellparse/internal/process"
)

// Unchanged returns the content of a file that the action is not seen to change.
func Unchanged(p process.Process, path string) (content string, ok bool) {
	changes := func(e *effect.Effect) bool {
		return (e.Kind == effect.Write || e.Kind == effect.Create) && (e.Resolved == path || e.Reach != "" && p.Paths.Within(path, e.Resolved))
	}
	if p.Files.Made(path) != nil || p.Files.Original(path) != path || slices.ContainsFunc(p.Log.All(), changes) {
		return "", false
	}
	data, err := p.World.ReadFile(path, credential.MaxFileBytes)
	return string(data), err == nil
}

// ShowsNone reports whether a read shows no secret of a file that it reaches.
func ShowsNone(p process.Process, read *effect.Effect, path string) bool {
	if read.Plain != nil {
		return (*read.Plain)(path, false)
	}
	return OnlyLooksSecret(p, path)
}

// OnlyLooksSecret reports a file that git tracks, and that holds no secret whatever its name.
func OnlyLooksSecret(p process.Process, path string) bool {
	if content, ok := Unchanged(p, path); !ok || !credential.IsPlainFile(content) {
		return false
	}
	tracked, err := p.World.Git(p.Paths.Dir(path), "ls-files", "--", ":(literal)"+p.Paths.Base(path))
	return err == nil && tracked != ""
}

// HasOnlySettings reports a file in which every secret follows the first "=" of its line.
func HasOnlySettings(p process.Process, path string) bool {
	content, ok := Unchanged(p, path)
	return ok && !slices.ContainsFunc(strings.Split(content, "\n"), func(line string) bool {
		name, _, assigns := strings.Cut(line, "=")
		if assigns {
			line = name + "="
		}
		return !credential.IsPlainLine(line) && !credential.IsProse(line)
	})
}

// IsMaskedBy reports whether a filter leaves no secret of a file: its output is the same whatever the secrets
// are, or each line of it is one that held none, or a setting whose value is masked.
func IsMaskedBy(p process.Process, path string, convert func(string) (string, bool)) bool {
	content, ok := Unchanged(p, path)
	if !ok {
		return false
	}
	output, ok := convert(content)
	if other, converts := convert(withOtherSecrets(content)); ok && converts && other == output {
		return true
	}
	lines := strings.Split(content, "\n")
	return ok && !slices.ContainsFunc(strings.Split(output, "\n"), func(line string) bool {
		name, _, _ := strings.Cut(line, "=")
		keepsName := slices.ContainsFunc(lines, func(old string) bool { return strings.HasPrefix(old, name+"=") })
		return line != "" && (!slices.Contains(lines, line) || !credential.IsPlainLine(line)) && (!keepsName || !credential.IsMasked(line))
	})
}

// withOtherSecrets changes every byte of each secret in a file of settings.
func withOtherSecrets(content string) string {
	lines := strings.Split(content, "\n")
	for i, line := range lines {
		if credential.IsPlainLine(line) {
			continue
		}
		start := strings.IndexByte(line, '=') + 1
		if !credential.IsPlainLine(line[:start]) {
			start = 0
		}
		changed := []byte(line)
		for at := start; at < len(changed); at++ {
			changed[at] = 'a' + changed[at]%26 // never the same byte, since 'a' is no multiple of 26
		}
		lines[i] = string(changed)
	}
	return strings.Join(lines, "\n")
}

// isPlainVariable reports a setting of a dotenv file that is no secret, and is made from none.
func isPlainVariable(p process.Process, path, name string, file dotenv.File) bool {
	text := file.Values[name]
	if !file.Regular || strings.ContainsAny(text, "$`") || !credential.IsPlainLine(name+"="+text) {
		return false
	}
	content, ok := Unchanged(p, path)
	return ok && !slices.ContainsFunc(strings.Split(content, "\n"), func(line string) bool {
		return strings.Contains(line, name+"=") && (strings.Contains(line, "$") || !credential.IsPlainLine(line))
	})
}
