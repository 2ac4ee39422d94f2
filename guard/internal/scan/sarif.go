package scan

import (
	"cmp"
	"io"
	"net/url"
	"slices"
	"strings"

	"github.com/progent-guard/guard/guard/internal/display"
)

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
		ID    string    `json:"id"`
		Short sarifText `json:"shortDescription"`
		Full  sarifText `json:"fullDescription"`
		Help  sarifText `json:"help"`
	}
	sarifText struct {
		Text string `json:"text"`
	}
	sarifResult struct {
		RuleID    string    `json:"ruleId"`
		Level     string    `json:"level"`
		Message   sarifText `json:"message"`
		Locations [1]struct {
			Physical struct {
				Artifact struct {
					URI string `json:"uri"`
				} `json:"artifactLocation"`
				Region struct {
					StartLine int `json:"startLine"`
					EndLine   int `json:"endLine"`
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
		location.Artifact.URI = relativeURI(f.Path)
		location.Region.StartLine, location.Region.EndLine = max(f.Line, 1), max(f.Line, 1)
		run.Results = append(run.Results, result)
		if !slices.ContainsFunc(driver.Rules, func(rule sarifRule) bool { return rule.ID == result.RuleID }) {
			// GitHub requires all three texts, and takes 1,024 characters of a description.
			about := display.Clip(display.Line(cmp.Or(f.about, "The policy's rule "+f.Rule+" restricts this change.")), 400)
			help := display.Line(cmp.Or(f.advice, "Take the change out, or have a person review it."))
			driver.Rules = append(driver.Rules, sarifRule{
				result.RuleID, sarifText{plain.Replace(about)}, sarifText{plain.Replace(about)}, sarifText{plain.Replace(help)},
			})
		}
	}
	return writeJSON(out, sarifLog{"https://json.schemastore.org/sarif-2.1.0.json", "2.1.0", []sarifRun{run}})
}

// relativeURI also escapes colons, so that a file name cannot be read as a URI scheme.
func relativeURI(path string) string {
	return strings.ReplaceAll((&url.URL{Path: path}).EscapedPath(), ":", "%3A")
}
