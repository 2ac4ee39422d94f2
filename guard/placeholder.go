package guard

import (
	"slices"
	"strings"

	"github.com/progent-guard/guard/internal/credential"
	"github.com/progent-guard/guard/internal/wellknown"
	"github.com/progent-guard/guard/rules"
	"github.com/progent-guard/guard/shellparse"
)

// markPlaceholders states the consequence WritePlaceholder on the writes of an action that holds the placeholder of a
// masked secret. A file that has the placeholder already may be edited, or it could never be taken out.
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
		case e.Kind != shellparse.Create && e.Kind != shellparse.Write, ev.scope.Facts.Place(e.Resolved) == rules.Device:
			continue
		case e.Remote == "":
			data, _ := ev.scope.Workspace.ReadFile(e.Resolved, credential.MaxFileBytes)
			content = string(data)
		}
		isNew := func(placeholder string) bool { return !strings.Contains(content, strings.Trim(placeholder, "[]")) }
		if at := slices.IndexFunc(placeholders, isNew); at >= 0 {
			e.Does, e.Detail = append(slices.Clip(e.Does), shellparse.WritePlaceholder), placeholders[at]
		}
	}
}

// writesFiles goes by the name of a tool whose paths are not known.
func writesFiles(tool string) bool {
	words := wellknown.Words(tool[strings.LastIndexByte(tool, '/')+1:])
	has := func(wanted ...string) bool {
		return slices.ContainsFunc(words, func(word string) bool { return slices.Contains(wanted, word) })
	}
	return has("write", "edit", "patch", "replace") || has("file", "files") && has("create", "update", "save", "push", "append", "put")
}
