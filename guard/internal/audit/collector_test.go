package audit

import (
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/goccy/go-yaml"

	"github.com/progent-guard/guard/guard/internal/scratch"
)

// The manual's configuration is applied to a real log as the OpenTelemetry Collector would apply it.
func TestTheManualsCollectorReadsTheLog(t *testing.T) {
	manual, err := os.ReadFile(scratch.Source("docs/install.md"))
	if err != nil {
		t.Fatal(err)
	}
	_, text, _ := strings.Cut(string(manual), "```yaml\n")
	text, _, _ = strings.Cut(text, "```")
	type timestamp struct {
		From   string `yaml:"parse_from"`
		Layout string
	}
	var config struct {
		Receivers map[string]struct {
			Include   []string
			Operators []struct{ Timestamp timestamp }
		}
		Exporters map[string]struct{ Endpoint string }
		Service   struct {
			Pipelines map[string]struct{ Receivers, Exporters []string }
		}
	}
	if err := yaml.Unmarshal([]byte(text), &config); err != nil {
		t.Fatal(err)
	}
	// The names without an underscore are deprecated.
	logs, receiver := config.Service.Pipelines["logs"], config.Receivers["file_log"]
	if !slices.Equal(logs.Receivers, []string{"file_log"}) || !slices.Equal(logs.Exporters, []string{"otlp_http"}) ||
		len(receiver.Include) != 1 || len(receiver.Operators) != 1 || config.Exporters["otlp_http"].Endpoint == "" {
		t.Fatalf("got %+v", config)
	}

	root, stamp := t.TempDir(), receiver.Operators[0].Timestamp
	log, written := In(filepath.Join(root, "home/ada/.local/state/guard")), time.Now()
	for _, err := range []error{log.Append(Entry{Time: written}), os.Rename(log.path(0), log.path(1)), log.Append(Entry{Time: written})} {
		if err != nil {
			t.Fatal(err)
		}
	}
	files, _ := filepath.Glob(filepath.Join(root, receiver.Include[0]))
	if len(files) != 2 {
		t.Fatalf("of the log and the rotated one, it reads %q", files)
	}
	for _, file := range files {
		line, _ := os.ReadFile(file)
		var attributes map[string]json.RawMessage
		if err := json.Unmarshal(line, &attributes); err != nil {
			t.Fatal(err)
		}
		value := strings.Trim(string(attributes[strings.TrimPrefix(stamp.From, "attributes.")]), `"`)
		if read, err := time.Parse(stamp.Layout, value); err != nil || read.Unix() != written.Unix() {
			t.Errorf("the time in %s is read as %v: %v", line, read, err)
		}
	}
}
