package powershell

import (
	"strings"

	"github.com/progent-guard/guard/internal/fspath"
	"github.com/progent-guard/guard/shellparse/internal/effect"
	"github.com/progent-guard/guard/shellparse/internal/match"
	"github.com/progent-guard/guard/shellparse/internal/process"
	"github.com/progent-guard/guard/shellparse/internal/value"
)

// A driveItem is a path on another provider than the file system.
type driveItem struct {
	// drive is in lower case, and is "registry" for all of that.
	drive, name string
	access      process.Access
}

// startupKeys match the keys of the registry that name what Windows starts.
const startupKeys = `*\CurrentVersion\Run*|*\Winlogon*|*\CurrentControlSet\Services*|*\Image File Execution Options*|*\Command Processor*`

// cutDrive splits a name such as Env:\PATH. The drive is in lower case.
func cutDrive(name string) (drive, rest string, ok bool) {
	drive, rest, ok = strings.Cut(name, ":")
	isOther := func(r rune) bool { return (r < 'a' || r > 'z') && (r < '0' || r > '9') }
	drive = strings.ToLower(drive)
	return drive, strings.TrimLeft(rest, `\/:`), ok && drive != "" && !strings.ContainsFunc(drive, isOther)
}

func (s *session) driveItem(name string) (driveItem, bool) {
	if provider, _, ok := strings.Cut(name, "::"); ok {
		name = name[strings.LastIndexByte(provider, '\\')+1:]
	}
	here := s.now.places[0].drive
	drive, rest, ok := cutDrive(name)
	switch {
	case !ok && here != "" && !strings.HasPrefix(name, "/") && !value.StartsUnknown(name):
		if drive, rest, ok = cutDrive(here + `\` + name); !ok {
			return driveItem{drive: here, name: name}, true
		}
	case !ok || drive == "filesystem" || fspath.StartsWithDrive(name):
		return driveItem{}, false
	}
	switch drive {
	case "hkcu", "hklm", "hkcr", "hku":
		drive, rest = "registry", strings.ToUpper(drive)+`\`+rest
	case "environment":
		drive = "env"
	}
	return driveItem{drive: drive, name: strings.TrimPrefix(strings.TrimPrefix(rest, `.\`), "./")}, true
}

// changeElsewhere records what the roles of a cmdlet's paths do on other providers.
func (c *cmdletCall) changeElsewhere() {
	for _, item := range c.elsewhere {
		if item.access.Kind == effect.Delete {
			c.setItem(item, object{})
		} else if item.access.Kind != effect.Read {
			c.setItem(item, c.derived(c.given()...))
		}
	}
}

// setItem changes an item, or removes it if the value is null.
func (c *cmdletCall) setItem(item driveItem, o object) {
	switch key := strings.ReplaceAll(item.name, "/", `\`); item.drive {
	case "env":
		if !hasWildcard(item.name) {
			c.setenv(item.name, o)
		}
	case "variable":
		c.setNamed("", item.name, o)
	case "function", "alias":
		if !o.isNull() || value.Known(item.name) && !hasWildcard(item.name) {
			c.define(item.drive, item.name, o)
		}
	case "registry":
		if match.Any(startupKeys, key) && !o.isNull() {
			c.does(effect.Persistence, "changes the registry key "+key)
		}
		c.does(effect.ChangeSystem, "changes the registry key "+key)
	case "cert", "certificate", "wsman":
		c.does(effect.ChangeSystem, "changes "+item.drive+`:\`+key)
	default:
		c.process().Opaque(effect.UnknownTarget, "changes an item on a drive that is not known", item.name)
	}
}

// getItem returns the items that a path on another provider names, or with content set, what they hold.
func (s *session) getItem(item driveItem, content bool) (found []object) {
	pattern := item.name
	if pattern == "" || pattern == "." {
		pattern = "*"
	}
	switch item.drive {
	case "env":
		found = s.environmentEntries(pattern)
	case "variable":
		for _, name := range s.variableNames() {
			if matchWildcard(value.Fill(pattern, "*"), name, false) {
				found = append(found, s.record([]string{"Name", "Value"}, str(name), s.variable("", name)))
			}
		}
		if len(found) == 0 || hasWildcard(pattern) {
			found = append(found, s.record([]string{"Name", "Value"}, s.someName(), s.unknown()))
		}
	case "registry", "cert":
		// The path leads back to the provider, for a cmdlet further down the pipeline.
		path := str(item.drive + "::" + item.name + `\` + s.unknownText(value.Name))
		key := s.record([]string{"PSPath"}, path)
		key.cell.inexact = true
		return []object{key}
	default:
		return []object{s.unknown()}
	}
	for i := range found {
		if content {
			found[i] = s.property(found[i], "Value")
		}
	}
	return found
}
