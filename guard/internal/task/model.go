package task

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"time"

	"github.com/progent-guard/guard/guard/internal/audit"
	"github.com/progent-guard/guard/guard/internal/display"
	"github.com/progent-guard/guard/guard/internal/session"
	"github.com/progent-guard/guard/guard/internal/system"
	"github.com/progent-guard/guard/guard/internal/web"
)

const (
	maxReply = 1 << 20
	// maxTries is how often a request is sent to an endpoint that is busy or failing.
	maxTries = 3
)

// A turn is one message of a conversation.
type turn struct {
	Role    string `json:"role"`
	Content string `json:"content"`
}

// These mark a reply that is incomplete. The part that arrived could be a valid, but wider, policy.
var (
	errCutOff     = errors.New("the reply was cut off; write a shorter policy")
	errUnfinished = errors.New("the reply was not finished")
)

func (c Config) reply(ctx context.Context, conversation []turn) (text string, err error) {
	ctx, cancel := context.WithTimeout(ctx, c.Timeout)
	defer cancel()
	if c.URL != "" {
		text, err = c.askEndpoint(ctx, conversation)
	} else {
		text, err = c.askCommand(ctx, conversation)
	}
	if err != nil && errors.Is(ctx.Err(), context.DeadlineExceeded) {
		return "", fmt.Errorf("the model gave no reply within %v (the timeout in model.toml)", c.Timeout)
	}
	return text, err
}

func (c Config) askEndpoint(ctx context.Context, conversation []turn) (string, error) {
	if c.KeyEnv != "" && c.key == "" {
		return "", errors.New("the variable that key_env names is not set")
	}
	body, err := json.Marshal(struct {
		Model    string `json:"model"`
		Messages []turn `json:"messages"`
	}{c.Model, conversation})
	if err != nil {
		return "", err
	}
	for try := 1; ; try++ {
		resp, err := c.post(ctx, body)
		if err != nil {
			return "", err
		}
		answer, err := web.ReadAtMost(resp.Body, maxReply)
		if resp.Body.Close(); err != nil {
			return "", fmt.Errorf("cannot read the model's answer: %w", err)
		}
		if resp.StatusCode == http.StatusOK {
			return c.parseCompletion(answer)
		}
		pause := time.Duration(try) * time.Second
		if seconds, err := strconv.ParseUint(resp.Header.Get("Retry-After"), 10, 31); err == nil {
			pause = time.Duration(seconds) * time.Second
		}
		deadline, _ := ctx.Deadline()
		temporary := resp.StatusCode == http.StatusRequestTimeout || resp.StatusCode == http.StatusTooManyRequests ||
			resp.StatusCode >= http.StatusInternalServerError
		if !temporary || try == maxTries || pause >= time.Until(deadline) {
			return "", fmt.Errorf("the model's server answered %s: %s", resp.Status, c.excerpt(answer))
		}
		select {
		case <-ctx.Done():
			return "", ctx.Err()
		case <-time.After(pause):
		}
	}
}

func (c Config) post(ctx context.Context, body []byte) (*http.Response, error) {
	address, err := web.Parse(c.URL)
	if err != nil {
		return nil, err
	}
	const route = "/chat/completions"
	address.Path = strings.TrimSuffix(strings.TrimSuffix(address.Path, "/"), route) + route
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, address.String(), bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	if req.Header.Set("Content-Type", "application/json"); c.key != "" {
		req.Header.Set("Authorization", "Bearer "+c.key)
	}
	resp, err := web.Client().Do(req)
	if failed, ok := errors.AsType[*url.Error](err); ok {
		return nil, fmt.Errorf("cannot reach the model at %s: %w", address.Host, failed.Err)
	}
	return resp, err
}

func (c Config) parseCompletion(answer []byte) (string, error) {
	var completion struct {
		Choices []struct {
			Message struct {
				Content content
				Refusal string
			}
			FinishReason string `json:"finish_reason"`
		}
	}
	if json.Unmarshal(answer, &completion) != nil || len(completion.Choices) == 0 {
		return "", fmt.Errorf("the model's server did not answer with a chat completion: %s", c.excerpt(answer))
	}
	choice := completion.Choices[0]
	text := choice.Message.Content.text
	if refusal := cmp.Or(choice.Message.Refusal, choice.Message.Content.refusal); refusal != "" {
		return "", fmt.Errorf("the model refused: %s", c.excerpt([]byte(refusal)))
	}
	switch reason := strings.ToLower(choice.FinishReason); reason {
	case "", "stop", "eos", "eos_token", "end_turn", "stop_sequence", "complete":
		return text, nil
	case "length", "model_length", "max_tokens":
		return text, errCutOff
	case "content_filter", "refusal":
		return "", fmt.Errorf("the model's provider stopped the reply (%s)", reason)
	default:
		return text, fmt.Errorf("%w (its finish_reason is %s)", errUnfinished, c.excerpt([]byte(reason)))
	}
}

// A content is that of a reply: a string, or a list of parts. Parts that hold reasoning are left out.
type content struct{ text, refusal string }

func (c *content) UnmarshalJSON(data []byte) error {
	if data[0] != '[' {
		return json.Unmarshal(data, &c.text)
	}
	var parts []struct{ Type, Text, Refusal string }
	err := json.Unmarshal(data, &parts)
	for _, part := range parts {
		if c.refusal += part.Refusal; part.Type == "text" {
			c.text += part.Text
		}
	}
	return err
}

// excerpt shortens and redacts an answer for an error message. Some servers quote the key that they reject.
func (c Config) excerpt(answer []byte) string {
	text := strings.TrimSpace(string(answer))
	if c.key != "" {
		text = strings.ReplaceAll(text, c.key, "[redacted]")
	}
	return cmp.Or(display.Clip(audit.Redact(display.Clip(text, 16<<10)), 400), "(nothing)")
}

// askCommand runs in an empty folder, since the command may be an agent that would load the project's settings.
func (c Config) askCommand(ctx context.Context, conversation []turn) (string, error) {
	dir, err := os.MkdirTemp("", "guard-task")
	if err != nil {
		return "", err
	}
	defer os.RemoveAll(dir)
	var prompt strings.Builder
	for _, t := range conversation {
		fmt.Fprintf(&prompt, "<%s>\n%s\n</%[1]s>\n\n", t.Role, t.Content)
	}
	var stdout, stderr boundedBuffer
	cmd := exec.CommandContext(ctx, c.Command[0], c.Command[1:]...)
	cmd.Dir, cmd.Env = dir, append(session.WithoutAgent(c.env), session.Drafting+"=1")
	cmd.Stdin, cmd.Stdout, cmd.Stderr = strings.NewReader(prompt.String()), &stdout, &stderr
	cmd.WaitDelay = time.Second
	if err = system.StartGroup(cmd); err == nil {
		err = cmd.Wait()
	}
	switch {
	case stdout.full:
		return "", fmt.Errorf("%s printed more than %d MiB", c.Command[0], maxReply>>20)
	case err != nil && !errors.Is(err, exec.ErrWaitDelay):
		return "", fmt.Errorf("%s: %w: %s", c.Command[0], err, c.excerpt(append(stderr.data, stdout.data...)))
	}
	return string(stdout.data), nil
}

// A boundedBuffer fails past maxReply, which closes the pipe that it is filled from.
type boundedBuffer struct {
	data []byte
	full bool
}

func (b *boundedBuffer) Write(p []byte) (int, error) {
	if b.full = len(b.data)+len(p) > maxReply; b.full {
		return 0, errors.New("too much output")
	}
	b.data = append(b.data, p...)
	return len(p), nil
}
