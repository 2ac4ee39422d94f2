// Package task has a model draft a session's task policy, and revise it. The model only
// proposes: a draft takes effect if it is proved no wider than the policy in force, or if a person accepts it.
//
// [Config.Draft] sends a [Brief] to the user's model, validates the reply, and sends errors back for repair.
// A [Store] holds one session's policy, the draft that waits for review, and the queue for [Store.Work].
// [FollowCall] and [FollowProxy] fill that queue.
package task

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/BurntSushi/toml"

	"github.com/progent-guard/guard/guard/internal/system"
	"github.com/progent-guard/guard/guard/internal/web"
	"github.com/progent-guard/guard/guard/internal/workspace"
	"github.com/progent-guard/guard/internal/fspath"
)

const (
	configVersion  = 1
	maxConfig      = 8 << 10
	defaultTimeout = 2 * time.Minute
)

// ErrNoModel reports that the user has named no model.
var ErrNoModel = errors.New("no model is named")

// A Config is the user's model.toml. No policy, flag or variable can name a model.
type Config struct {
	Version int `toml:"version"`
	// URL and Model name an OpenAI-compatible endpoint, and KeyEnv the variable that holds its key.
	URL    string `toml:"url"`
	Model  string `toml:"model"`
	KeyEnv string `toml:"key_env"`
	// Command reads a prompt on its input and prints the reply.
	Command []string `toml:"command"`
	// Timeout bounds each reply.
	Timeout time.Duration `toml:"timeout"`
	// OnPrompt and OnResult opt in to drafting from an agent's prompts, and revising from its tools' results.
	OnPrompt bool `toml:"on_prompt"`
	OnResult bool `toml:"on_result"`

	env []string
	key string
}

// LoadConfig reads the user's configuration.
func LoadConfig(ws *workspace.Workspace) (Config, error) {
	usual := system.ConfigHome(ws.Home, func(string) string { return "" })
	dir := ws.SettingsHome()
	file := filepath.Join(dir, "guard", "model.toml")
	text, err := ws.ReadFile(file, maxConfig)
	switch {
	case !filepath.IsAbs(file) || errors.Is(err, fs.ErrNotExist):
		return Config{}, fmt.Errorf("%w: put a url and a model, or a command, in %s", ErrNoModel, file)
	case err != nil:
		return Config{}, err
	}
	// Some agents give their hooks the variables of a project's .env, so a project could set XDG_CONFIG_HOME.
	dir = workspace.Resolve(dir)
	inProject := fspath.Host().Within(dir, ws.Root) && !fspath.Host().Within(ws.Home, ws.Root)
	if inProject && dir != workspace.Resolve(usual) {
		return Config{}, fmt.Errorf("%s lies in this project, and a project cannot name the model", file)
	}
	config, err := parseConfig(text)
	if err != nil {
		return Config{}, fmt.Errorf("%s: %w", file, err)
	}
	config.env, config.key = ws.Environ(), ws.Getenv(config.KeyEnv)
	return config, nil
}

func parseConfig(text []byte) (Config, error) {
	text = bytes.ReplaceAll(text, []byte("\r\n"), []byte("\n"))
	var written map[string]toml.Primitive
	if err := toml.Unmarshal(text, &written); err != nil {
		return Config{}, err
	}
	c := Config{Version: configVersion, Timeout: defaultTimeout}
	err := toml.Unmarshal(text, &c)
	if c.Version != configVersion {
		return c, fmt.Errorf("it has version %d, and this guard reads version %d", c.Version, configVersion)
	}
	known := []string{"version", "url", "model", "key_env", "command", "timeout", "on_prompt", "on_result"}
	for _, key := range slices.Sorted(maps.Keys(written)) {
		if !slices.Contains(known, key) {
			return c, fmt.Errorf("unknown key %q; the keys are %s", key, strings.Join(known, ", "))
		}
	}
	switch {
	case err != nil:
		return c, err
	case c.Timeout < time.Millisecond:
		return c, errors.New(`timeout: expected a time such as "90s" or "5m"`)
	case (c.URL == "") == (len(c.Command) == 0):
		return c, errors.New("it needs either url or command")
	case c.URL == "":
		return c, nil
	case c.Model == "":
		return c, errors.New("url needs a model to go with it")
	}
	_, err = web.Parse(c.URL)
	return c, err
}
