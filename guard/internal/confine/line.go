package confine

import (
	"slices"
	"strings"

	"github.com/progent-guard/guard/guard"
	"github.com/progent-guard/guard/guard/internal/sandbox"
	"github.com/progent-guard/guard/internal/wellknown"
	"github.com/progent-guard/guard/rules"
	"github.com/progent-guard/guard/shellparse"
)

const (
	// fileTools change files, but do nothing that the analysis does not report.
	fileTools = "chmod cp env find ln mkdir mv rm rmdir sed sleep tee timeout touch truncate unlink xargs"
	// codeVariables make a program load other code, or git other settings.
	codeVariables = "LD_PRELOAD LD_LIBRARY_PATH LD_AUDIT GCONV_PATH PATH HOME XDG_CONFIG_HOME GH_CONFIG_DIR " +
		"GIT_EXEC_PATH GIT_TEMPLATE_DIR GIT_CONFIG_GLOBAL GIT_CONFIG_SYSTEM"
)

// describe sums up the findings of an admitted line for the sandbox.
func describe(findings []guard.Finding, getenv func(string) string) sandbox.Line {
	line := sandbox.Line{Known: len(findings) > 0}
	git := gitUse{line: &line}
	seen := map[rules.Approval]bool{}
	for _, f := range findings {
		switch {
		case f.Kind == shellparse.Opaque:
			line.Known = false
		case f.Kind == shellparse.Run && f.Command != nil:
			isGit := f.Remote == "" && git.add(f.Effect)
			if folders := installFolders(f.Command, getenv); folders != nil && f.Remote == "" && f.Script == "" && isUntampered(f.Effect, getenv) {
				line.Installs = append(line.Installs, folders)
				continue
			}
			line.Known = line.Known && f.Remote == "" && isUntampered(f.Effect, getenv) &&
				(isGit || f.Command.ReadOnly || wellknown.ListHas(fileTools, f.Command.Program))
		case f.Resolved == "" || f.Remote != "" || f.Kind == shellparse.Discard:
		case f.Guessed:
			line.Named = append(line.Named, f.Resolved)
		case !slices.Contains(f.Facts, shellparse.AfterFailure): // that is admitted only since it is not meant to happen
			if a := (rules.Approval{Kind: f.Kind, Path: f.Resolved, Reach: f.Reach}); !seen[a] {
				seen[a], line.Admitted = true, append(line.Admitted, a)
			}
		}
	}
	git.finish()
	if len(line.Installs) > 0 {
		line.OnlyInstalls, line.Known = line.Known && !git.runsHooks && len(line.Checkouts) == 0 && !line.RemovesWorkTree, false
	}
	line.Plain = line.Known && !git.runsHooks
	return line
}

// isUntampered reports whether a program is the installed one, and is not made to load the line's own code.
func isUntampered(e shellparse.Effect, getenv func(string) string) bool {
	return e.Command.OnPath && !slices.ContainsFunc(strings.Fields(codeVariables), func(name string) bool {
		return !slices.Equal(e.Getenv(name), []string{getenv(name)})
	})
}
