package scan

import (
	"encoding/json"
	"net/url"
	"strings"
	"testing"

	"github.com/progent-guard/guard/rules"
)

var odd = Finding{
	Path: "c:a,b %0A#?é\n::add-mask::x\x1b[2K", Kind: "write", Decision: rules.Deny, Rule: "r::1,\n",
	Reason: "::error::100%\r\n##[group]see [here](https://example.com) {0} <b>",
}

func written(t *testing.T, format string, findings ...Finding) string {
	t.Helper()
	write, err := FormatNamed(format)
	if err != nil {
		t.Fatal(err)
	}
	var out strings.Builder
	if err := write(&out, Report{Base: "0123456789abcdef", Changed: 1, Findings: findings}); err != nil {
		t.Fatal(err)
	}
	return out.String()
}

func TestTextStaysText(t *testing.T) {
	const summary = "1 finding in 1 changed path, by the policy of 0123456789\n"
	for format, want := range map[string]string{
		"text": `deny: changes c:a,b %0A#?é\n::add-mask::x\x1b[2K (rule r::1,\n)` + "\n" +
			`  - ::error::100%\r\n#\x23[group]see [here](https://example.com) {0} <b>` + "\n",
		"github": `::error file=c%3Aa%2Cb %250A#?é\n%3A%3Aadd-mask%3A%3Ax\x1b[2K,title=guard%3A r%3A%3A1%2C\n::` +
			`deny: changes c:a,b %250A#?é\n::add-mask::x\x1b[2K%0A::error::100%25\r\n##[group]see [here](https://example.com) {0} <b>` + "\n",
	} {
		if got := written(t, format, odd); got != want+summary {
			t.Errorf("%s:\n got %s\nwant %s", format, got, want+summary)
		}
	}
}

func TestJSONKeepsText(t *testing.T) {
	var report Report
	if err := json.Unmarshal([]byte(written(t, "json", odd)), &report); err != nil || report.Findings[0] != odd {
		t.Errorf("got %+v, %v", report, err)
	}
}

func TestSARIF(t *testing.T) {
	invalid := odd
	invalid.Path = "dir/\xff.sql"
	var log sarifLog
	if err := json.Unmarshal([]byte(written(t, "sarif", odd, invalid)), &log); err != nil {
		t.Fatal(err)
	}
	run := log.Runs[0]
	for i, f := range []Finding{odd, invalid} {
		uri, err := url.Parse(run.Results[i].Locations[0].Physical.Artifact.URI)
		if err != nil || uri.IsAbs() || uri.Path != f.Path {
			t.Errorf("%q became %v, %v", f.Path, uri, err)
		}
	}
	if text := run.Results[0].Message.Text; !strings.HasSuffix(text, `see \[here\](https://example.com) {{0}} <b>`) {
		t.Errorf("message %q", text)
	}
	if rules := run.Tool.Driver.Rules; len(rules) != 1 || rules[0].Short.Text == "" || rules[0].Full.Text == "" || rules[0].Help.Text == "" {
		t.Errorf("rules %v", rules)
	}
	if empty := written(t, "sarif"); !strings.Contains(empty, `"results": []`) {
		t.Errorf("a clean run must have an empty list of results:\n%s", empty)
	}
}
