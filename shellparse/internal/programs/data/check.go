package data

import (
	"fmt"
	"slices"
	"strings"

	"github.com/progent-guard/guard/shellparse/internal/effect"
	"github.com/progent-guard/guard/shellparse/internal/programs"
)

// check holds a description to the words that the code knows. Package handlers checks the names of handlers.
func check(spec programs.Spec) error {
	if !slices.Contains([]string{"", "exact", "go"}, spec.Style) {
		return fmt.Errorf("unknown style %q", spec.Style)
	}
	if !slices.Contains(append(programs.Code.Languages(), "", programs.ShellLanguage), spec.Language) {
		return fmt.Errorf("unknown language %q", spec.Language)
	}
	for _, arg := range spec.Arguments() {
		if err := checkRole(arg, programs.ArgumentRoles); err != nil {
			return err
		}
	}
	for _, b := range spec.Behaviours() {
		if b.Stdin != "" {
			if err := checkRole(b.StdinArg(), programs.StdinRoles); err != nil {
				return fmt.Errorf("stdin: %w", err)
			}
		}
		for does := range strings.FieldsSeq(b.Does) {
			if !slices.Contains(effect.OfPrograms, effect.Consequence(does)) {
				return fmt.Errorf("unknown consequence %q", does)
			}
		}
		if !slices.Contains(programs.Outputs, b.Prints) {
			return fmt.Errorf("unknown output %q", b.Prints)
		}
	}
	return nil
}

func checkRole(arg programs.Arg, roles []programs.Role) error {
	if !slices.Contains(roles, arg.Role) {
		return fmt.Errorf("unknown role %q", arg.Role)
	}
	if !slices.Contains(arg.Role.Languages(), arg.Language) {
		return fmt.Errorf("the role %q cannot have the language %q", arg.Role, arg.Language)
	}
	return nil
}
