package guard

import (
	"slices"
	"strings"

	"github.com/progent-guard/guard/guard/internal/mask"
	"github.com/progent-guard/guard/internal/credential"
	"github.com/progent-guard/guard/internal/wellknown"
	"github.com/progent-guard/guard/rules"
	"github.com/progent-guard/guard/shellparse"
)

// markPlaceholders states the consequence WritePlaceholder on the writes of an action that holds the placeholder of a
// masked secret. A file that has the placeholder already may be edited, or it could never be taken out,
// unless it has the real value too.
func (ev *evaluation) markPlaceholders(effects []shellparse.Effect) {
	placeholders := credential.Placeholders(string(ev.action.written()))
	if placeholders == nil {
		return
	}
	namesFiles := slices.ContainsFunc(effects, func(e shellparse.Effect) bool { return e.Path != "" })
	for i := range effects {
		e, content := &effects[i], ""
		switch {
		case e.Kind == shellparse.Call && !namesFiles && writesFiles(e.Tool):
		case e.Kind == shellparse.Opaque && slices.Contains(e.Does, shellparse.UnknownTarget):
		case e.Kind == shellparse.Run && e.Command != nil && storesPlaceholder(e.Command.Argv):
		case e.Kind != shellparse.Create && e.Kind != shellparse.Write, ev.scope.Facts.Place(e.Resolved) == rules.Device:
			continue
		case e.Remote == "":
			data, _ := ev.scope.Workspace.ReadFile(e.Resolved, credential.MaxFileBytes)
			content = string(data)
		}
		isNew := func(placeholder string) bool {
			return !strings.Contains(content, strings.Trim(placeholder, "[]")) ||
				mask.New(ev.scope, ev.engine.stateDir, ev.dir, ev.session).WouldShow(content, placeholder)
		}
		if at := slices.IndexFunc(placeholders, isNew); at >= 0 {
			e.Does, e.Detail = append(slices.Clip(e.Does), shellparse.WritePlaceholder), placeholders[at]
		}
	}
}

// storesPlaceholder reports a command such as `npm config set`, which saves its argument in a place of its own.
func storesPlaceholder(argv []string) bool {
	stores := func(word string) bool {
		return word == "config" || word == "set" || word == "put" || strings.HasSuffix(word, ":set")
	}
	at := slices.IndexFunc(argv, stores)
	return at > 0 && credential.Placeholders(strings.Join(argv[at:], " ")) != nil
}

// writesFiles goes by the name of a tool whose paths are not known.
func writesFiles(tool string) bool {
	words := wellknown.Words(tool[strings.LastIndexByte(tool, '/')+1:])
	has := func(wanted ...string) bool {
		return slices.ContainsFunc(words, func(word string) bool { return slices.Contains(wanted, word) })
	}
	return has("write", "edit", "patch", "replace") || has("file", "files") && has("create", "update", "save", "push", "append", "put")
}
