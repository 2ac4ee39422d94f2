package audit

import (
	"bytes"
	"strconv"
	"time"

	"github.com/progent-guard/guard/guard/internal/rawjson"
)

// line returns an entry as the JSON that its tags describe. Args must be compact. It names the fields itself,
// because every action is logged, and package json is slow on its first look at a struct.
func (e Entry) line() []byte {
	line := strconv.AppendInt(append(make([]byte, 0, 512), `{"version":`...), int64(e.Version), 10)
	key := func(name string) []byte { return append(rawjson.AppendString(append(line, ','), name), ':') }
	text := func(name, value string) { line = rawjson.AppendString(key(name), value) }
	optional := func(name, value string) {
		if value != "" {
			text(name, value)
		}
	}
	text("time", e.Time.Format(time.RFC3339Nano))
	optional("session", e.Session)
	optional("via", e.Via)
	text("dir", e.Dir)
	optional("project", e.Project)
	text("action", e.Action)
	if len(e.Args) > 0 {
		line = append(key("args"), e.Args...)
	}
	optional("decision", e.Decision)
	optional("rule", e.Rule)
	optional("reason", e.Reason)
	optional("substitute", e.Substitute)
	text("outcome", string(e.Outcome))
	optional("approved_by", e.ApprovedBy)
	optional("code", e.Code)
	optional("checkpoint", e.Checkpoint)
	if o := e.Observed; o != nil {
		line = rawjson.AppendString(append(key("observed"), `{"decision":`...), o.Decision)
		text("rule", o.Rule)
		optional("reason", o.Reason)
		line = append(line, '}')
	}
	if len(e.Secrets) > 0 {
		line = append(key("secrets"), '[')
		for _, name := range e.Secrets {
			line = append(rawjson.AppendString(line, name), ',')
		}
		line[len(line)-1] = ']'
	}
	optional("remedy", e.Remedy)
	// Some readers take these two for the end of a line.
	line = bytes.ReplaceAll(bytes.ReplaceAll(line, []byte("\u2028"), []byte(`\u2028`)), []byte("\u2029"), []byte(`\u2029`))
	return append(line, "}\n"...)
}
