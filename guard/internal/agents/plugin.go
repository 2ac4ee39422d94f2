package agents

import (
	"bytes"
	"crypto/sha256"
	_ "embed" // for the plugins
	"encoding/json"
	"errors"
	"fmt"
	"strings"
)

// pluginProtocol is the protocol of an agent for which guard installs a JavaScript plugin. The plugin passes each
// event to `guard hook`, and acts on the answer.
type pluginProtocol struct{ defaults }

func (pluginProtocol) answer(call *Call, reply Reply) []byte {
	var answer struct {
		Deny    string `json:"deny,omitempty"`
		Stop    bool   `json:"stop,omitempty"`
		Ask     string `json:"ask,omitempty"`
		Command string `json:"command,omitempty"`
		Note    string `json:"note,omitempty"`
	}
	switch {
	case reply.Stance == AskUser && call.asks == asksAlways:
		answer.Ask, answer.Command = reply.Text, reply.Command
	case reply.Stance < NoOpinion:
		answer.Deny, answer.Stop = reply.Text, reply.Stance == Stop
	default:
		answer.Command, answer.Note = reply.Command, reply.note()
	}
	return encode(answer)
}

func (pluginProtocol) tell(_ *Call, n note) []byte { return encode(object{"note": encode(n.text())}) }

func (pluginProtocol) replace(_ *Call, masked json.RawMessage, n note) []byte {
	return encode(object{"note": encode(n.text()), "output": masked})
}

// pluginStart is what all plugins share.
//
//go:embed plugin.js
var pluginStart string

const (
	pluginHead  = "// Written by `guard install`"
	programLine = "\nconst program = "
	agentLine   = "\nconst agent = "
)

// A pluginFile is the format of a plugin. guard owns the whole file.
type pluginFile struct {
	// body follows pluginStart.
	body string
	// older says what the earlier plugins that still work lack, by their SHA-256.
	older map[string]string
}

func (f pluginFile) source(cmd hookCommand) string {
	return strings.NewReplacer(
		programLine+`"guard"`, programLine+string(encode(cmd.program)), agentLine+`"NAME"`, agentLine+string(encode(cmd.agent)),
	).Replace(pluginStart) + f.body
}

// cleanPlugin removes a byte order mark and CRLFs, which a checkout or an editor may add. It reports whether
// guard wrote the file.
func cleanPlugin(file []byte) (string, bool) {
	text := strings.ReplaceAll(string(bytes.TrimPrefix(file, []byte(byteOrderMark))), "\r\n", "\n")
	return text, strings.Contains(text, pluginHead)
}

func (f pluginFile) with(file []byte, cmd hookCommand) ([]byte, error) {
	text, ours := cleanPlugin(file)
	switch {
	case text == f.source(cmd):
		return file, nil
	case text != "" && !ours:
		return nil, errors.New("it is another plugin; rename it")
	}
	return []byte(f.source(cmd)), nil
}

func (pluginFile) without(file []byte, _ hookCommand) ([]byte, error) {
	if _, ours := cleanPlugin(file); ours {
		return nil, nil
	}
	return file, nil
}

func (f pluginFile) find(file []byte, cmd hookCommand) ([]Registration, error) {
	text, ours := cleanPlugin(file)
	if !ours {
		return nil, nil
	}
	_, rest, _ := strings.Cut(text, programLine)
	if json.NewDecoder(strings.NewReader(rest)).Decode(&cmd.program) != nil {
		return nil, errors.New("guard's plugin is damaged; run guard install")
	}
	r := Registration{Command: cmd.String(), Argv: cmd.argv()}
	portable := strings.Replace(text, programLine+string(encode(cmd.program)), programLine+`"guard"`, 1)
	if lack, ok := f.older[fmt.Sprintf("%x", sha256.Sum256([]byte(portable)))]; ok {
		r.Lacks = []string{lack + "; `guard install` updates it"}
	} else if text != f.source(cmd) {
		r.Problems = []string{"the plugin was edited, or is that of another version"}
	}
	return []Registration{r}, nil
}
