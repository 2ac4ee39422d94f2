package scan

import (
	"encoding/json"
	"fmt"
	"io"
	"net/url"
	"slices"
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
		fmt.Fprintf(&text, "::%s file=%s,title=%s::%s\n", f.level(), property.Replace(display.Line(f.Path)),
			property.Replace("guard: "+display.Line(f.Rule)), message.Replace(f.headline()+"\n"+display.Line(f.Reason)))
	}
	_, err := io.WriteString(out, text.String()+r.summary())
	return err
}

// The part of SARIF 2.1.0 that a report needs.
type (
	sarifLog struct {
		Schema  string     `json:"$schema"`
		Version string     `json:"version"`
		Runs    []sarifRun `json:"runs"`
	}
	sarifRun struct {
		Tool struct {
			Driver struct {
				Name  string      `json:"name"`
				Rules []sarifRule `json:"rules,omitempty"`
			} `json:"driver"`
		} `json:"tool"`
		Results []sarifResult `json:"results"`
	}
	sarifRule struct {
		ID string `json:"id"`
	}
	sarifResult struct {
		RuleID  string `json:"ruleId"`
		Level   string `json:"level"`
		Message struct {
			Text string `json:"text"`
		} `json:"message"`
		Locations [1]struct {
			Physical struct {
				Artifact struct {
					URI string `json:"uri"`
				} `json:"artifactLocation"`
				Region struct {
					StartLine int `json:"startLine"`
				} `json:"region"`
			} `json:"physicalLocation"`
		} `json:"locations"`
	}
)

func writeSARIF(out io.Writer, r Report) error {
	// In a SARIF message, brackets start links and braces start placeholders.
	plain := strings.NewReplacer(`\`, `\\`, "[", `\[`, "]", `\]`, "{", "{{", "}", "}}")
	run := sarifRun{Results: []sarifResult{}}
	driver := &run.Tool.Driver
	driver.Name = "guard"
	for _, f := range r.Findings {
		result := sarifResult{RuleID: display.Line(f.Rule), Level: f.level()}
		result.Message.Text = plain.Replace(f.headline() + ". " + display.Line(f.Reason))
		location := &result.Locations[0].Physical
		location.Artifact.URI, location.Region.StartLine = relativeURI(f.Path), 1
		run.Results = append(run.Results, result)
		if rule := (sarifRule{result.RuleID}); !slices.Contains(driver.Rules, rule) {
			driver.Rules = append(driver.Rules, rule)
		}
	}
	return writeJSON(out, sarifLog{"https://json.schemastore.org/sarif-2.1.0.json", "2.1.0", []sarifRun{run}})
}

// relativeURI also escapes colons, so that a file name cannot be read as a URI scheme.
func relativeURI(path string) string {
	return strings.ReplaceAll((&url.URL{Path: path}).EscapedPath(), ":", "%3A")
}
