package scan

import (
	"encoding/json"
	"fmt"
	"io"
	"strings"

	"github.com/progent-guard/guard/guard/internal/display"
	"github.com/progent-guard/guard/rules"
)

// A Format writes a report.
type Format func(io.Writer, Report) error

// FormatNamed returns one of the formats.
func FormatNamed(name string) (Format, error) {
	switch name {
	case "text":
		return writeText, nil
	case "json":
		return writeJSON[Report], nil
	case "github":
		return writeAnnotations, nil
	case "sarif":
		return writeSARIF, nil
	}
	return nil, fmt.Errorf("%q is not a format: use text, json, github or sarif", name)
}

// headline says what the change does, in one line that is safe to show.
func (f Finding) headline() string {
	verb := f.Kind + "s"
	switch {
	case f.Rule == ruleLoosened && f.Kind == kindPolicy:
		verb = "loosens"
	case f.Kind == kindPolicy:
		verb = "breaks"
	case f.Kind == "read":
		verb = "shares"
	case f.Kind == "write":
		verb = "changes"
	}
	text := fmt.Sprintf("%s: %s %s", f.Decision, verb, f.Path)
	if f.Commit != "" {
		text += fmt.Sprintf(" in commit %.10s", f.Commit)
	}
	return display.Line(text)
}

func (f Finding) level() string {
	if f.Decision >= rules.Deny {
		return "error"
	}
	return "warning"
}

func (r Report) summary() string {
	return fmt.Sprintf("%s in %s, by the policy of %.10s\n", display.Count(len(r.Findings), "finding"),
		display.Count(r.Changed, "changed path"), r.Base)
}

// writeText never starts a line with untrusted text, and escapes "##[". A CI runner could read either as a command.
func writeText(out io.Writer, r Report) error {
	var text strings.Builder
	for _, f := range r.Findings {
		fmt.Fprintf(&text, "%s (rule %s)\n  - %s\n", f.headline(), display.Line(f.Rule), display.Line(f.Reason))
	}
	_, err := io.WriteString(out, strings.ReplaceAll(text.String(), "##[", `#\x23[`)+r.summary())
	return err
}

func writeJSON[T Report | sarifLog](out io.Writer, document T) error {
	encoder := json.NewEncoder(out)
	encoder.SetIndent("", "  ")
	return encoder.Encode(document)
}

func writeAnnotations(out io.Writer, r Report) error {
	message := strings.NewReplacer("%", "%25", "\r", "%0D", "\n", "%0A")
	property := strings.NewReplacer("%", "%25", "\r", "%0D", "\n", "%0A", ":", "%3A", ",", "%2C")
	var text strings.Builder
	for _, f := range r.Findings {
		place := property.Replace(display.Line(f.Path))
		if f.Line > 0 {
			place += fmt.Sprintf(",line=%d", f.Line)
		}
		fmt.Fprintf(&text, "::%s file=%s,title=%s::%s\n", f.level(), place,
			property.Replace("guard: "+display.Line(f.Rule)), message.Replace(f.headline()+"\n"+display.Line(f.Reason)))
	}
	if r.Changed == 0 && len(r.Findings) == 0 {
		fmt.Fprintf(&text, "::warning title=guard::Nothing was judged: %.10s changes no path since it left %.10s.\n", r.Head, r.Base)
	}
	_, err := io.WriteString(out, text.String()+r.summary())
	return err
}
