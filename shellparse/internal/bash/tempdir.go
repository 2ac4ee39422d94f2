package bash

import (
	"io/fs"
	"path/filepath"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"github.com/progent-guard/guard/internal/wellknown"
)

// withTempDir reads $TMPDIR/name as /tmp/name where guard's process lacks the variable. The shell
// either has a temp folder in it or nothing, and nothing is harmless as long as there is no /name.
func (x *expander) withTempDir(parts []syntax.WordPart) []syntax.WordPart {
	if len(parts) == 0 {
		return parts
	}
	lead, rest := parts[:1], parts[1:]
	quoted, isQuoted := parts[0].(*syntax.DblQuoted)
	if isQuoted && len(quoted.Parts) > 0 {
		lead = quoted.Parts
	}
	p, ok := lead[0].(*syntax.ParamExp)
	if !ok || p.Param == nil || p.Param.Value != "TMPDIR" || !isPlain(p) {
		return parts
	}
	_, changed := x.state.variables.get("TMPDIR")
	if changed || x.variable(x.state, "TMPDIR").Set || !x.isLocal() || x.mayBeInRoot(slices.Concat(lead[1:], rest)) {
		return parts
	}
	lead = append([]syntax.WordPart{&syntax.Lit{Value: wellknown.DefaultTempFolder}}, lead[1:]...)
	if isQuoted {
		lead = []syntax.WordPart{&syntax.DblQuoted{Parts: lead}}
	}
	return append(lead, rest...)
}

// mayBeInRoot is false only for an absolute path whose first name matches nothing in the root folder.
func (x *expander) mayBeInRoot(parts []syntax.WordPart) bool {
	if len(parts) == 0 {
		return true
	}
	lit, ok := parts[0].(*syntax.Lit)
	if !ok {
		return true
	}
	path, absolute := strings.CutPrefix(lit.Value, "/")
	glob, _, ended := strings.Cut(path, "/")
	if !absolute || strings.Trim(glob, ".") == "" || strings.ContainsAny(glob, `[{\`) {
		return true
	}
	if !ended && len(parts) > 1 {
		glob += "*"
	}
	entries, err := x.files.Entries("/")
	return err != nil || slices.ContainsFunc(entries, func(entry fs.DirEntry) bool {
		matches, _ := filepath.Match(strings.ToLower(glob), strings.ToLower(entry.Name())) // without [ and \ it is valid
		return matches
	})
}
