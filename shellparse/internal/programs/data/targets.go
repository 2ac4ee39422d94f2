package data

import (
	"embed"
	"fmt"
	"io/fs"
	"slices"
	"strings"

	"github.com/BurntSushi/toml"

	"github.com/progent-guard/guard/shellparse/internal/effect"
	"github.com/progent-guard/guard/shellparse/internal/programs"
	"github.com/progent-guard/guard/shellparse/internal/target"
)

//go:embed targets/*.toml
var targetFiles embed.FS

// Targets decodes and checks the descriptions of targets, and writes out the lists that they name with "@".
func Targets() (*programs.Targets, error) {
	names, err := fs.Glob(targetFiles, "targets/*.toml")
	if err != nil {
		return nil, err
	}
	all, lists := &programs.Targets{}, map[string]string{}
	for _, name := range names {
		var file struct {
			programs.Targets
			Lists map[string]string
		}
		meta, err := toml.DecodeFS(targetFiles, name, &file)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", name, err)
		}
		if unknown := meta.Undecoded(); len(unknown) > 0 {
			return nil, fmt.Errorf("%s: unknown key %s", name, unknown[0])
		}
		for key, list := range file.Lists {
			lists["@"+key] = list
		}
		all.Programs = append(all.Programs, file.Programs...)
		all.Routine = append(all.Routine, file.Routine...)
	}
	for i := range all.Programs {
		spec := &all.Programs[i]
		for _, text := range textsOf(spec) {
			if *text, err = expandLists(*text, lists); err != nil {
				return nil, fmt.Errorf("%s: %w", spec.Names, err)
			}
		}
		if err := target.Check(spec); err != nil {
			return nil, fmt.Errorf("%s: %w", spec.Names, err)
		}
	}
	return all, expandRoutine(all.Routine, lists)
}

func expandRoutine(specs []programs.RoutineSpec, lists map[string]string) (err error) {
	for _, spec := range specs {
		if !slices.Contains(effect.OfRoutine, effect.Consequence(spec.Does)) {
			return fmt.Errorf("unknown routine consequence %q", spec.Does)
		}
		for i, call := range spec.Calls {
			if spec.Calls[i].If, err = expandLists(call.If, lists); err != nil {
				return fmt.Errorf("%s: %w", call.Names, err)
			}
		}
	}
	return nil
}

// textsOf returns the conditions and the lists of sources.
func textsOf(spec *programs.TargetSpec) []*string {
	texts := []*string{&spec.Names, &spec.If, &spec.Changes, &spec.Reads, &spec.Throwaway}
	for i := range spec.Targets {
		texts = append(texts, &spec.Targets[i])
	}
	for _, cases := range [][]programs.TargetCase{spec.Chooses, spec.Makes, spec.Removes} {
		for i := range cases {
			texts = append(texts, &cases[i].If, &cases[i].From)
		}
	}
	return texts
}

func expandLists(text string, lists map[string]string) (string, error) {
	words := strings.Fields(text)
	for i, word := range words {
		if !strings.HasPrefix(word, "@") {
			continue
		}
		list, ok := lists[word]
		if !ok {
			return "", fmt.Errorf("unknown list %s", word)
		}
		words[i] = strings.Join(strings.Fields(list), " ")
	}
	return strings.Join(words, " "), nil
}
