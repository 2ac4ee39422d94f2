package cli

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"

	"github.com/urfave/cli/v2"

	"github.com/progent-guard/guard/guard"
	"github.com/progent-guard/guard/guard/internal/realshell"
	"github.com/progent-guard/guard/shellparse"
)

func (a *app) check(c *cli.Context) error {
	if c.Bool("batch") {
		if a.command != nil || c.Args().Present() {
			return errors.New("check --batch reads its actions from stdin, and takes no command")
		}
		return a.checkBatch()
	}
	return a.judge(c, func(verdict guard.Verdict, _ func() guard.Remedy) { a.println(verdict.String()) })
}

// judge is the action of check and explain, which differ only in how they show a verdict as text.
func (a *app) judge(c *cli.Context, show func(guard.Verdict, func() guard.Remedy)) error {
	if c.Args().Present() {
		return usageError(c, "put -c or -- before %q", c.Args().First())
	}
	p, err := parseProposal(a.command, a.inv.Env, a.dialect())
	if err != nil {
		return err
	}
	engine, err := a.inv.Engine(guard.Options{Env: p.env})
	if err != nil {
		return err
	}
	verdict := engine.Check(p.action)
	if !c.Bool("json") {
		show(verdict, func() guard.Remedy { return engine.Remedy(p.action) })
	} else if err := jsonLines(a.stdout).Encode(verdict); err != nil {
		return err
	}
	if verdict.Decision != guard.Allow && verdict.Decision != guard.Checkpoint {
		return exitNo
	}
	return nil
}

const (
	batchBuffer  = 1 << 20
	maxBatchLine = 32 << 20
)

// checkBatch answers each line of stdin. It caches what it learns of the workspace only while more
// input is waiting, so a caller may change files between one answer and its next question.
func (a *app) checkBatch() error {
	engine, err := a.inv.Engine(guard.Options{Env: realshell.Env(a.inv.Env)})
	if err != nil {
		return err
	}
	batch := engine.Batch()
	in, out := bufio.NewReaderSize(a.stdin, batchBuffer), bufio.NewWriterSize(a.stdout, batchBuffer)
	encoder := jsonLines(out)
	for {
		if waiting, _ := in.Peek(in.Buffered()); bytes.IndexByte(waiting, '\n') < 0 {
			if err := out.Flush(); err != nil {
				return err
			}
			batch.Refresh()
		}
		line, err := readLine(in)
		if len(line) <= maxBatchLine {
			line = bytes.TrimSpace(bytes.TrimPrefix(line, []byte("\ufeff")))
		}
		if len(line) > 0 {
			if err := encoder.Encode(answerLine(batch, line, a.dialect())); err != nil {
				return err
			}
		}
		if errors.Is(err, io.EOF) {
			return out.Flush()
		} else if err != nil {
			return errors.Join(err, out.Flush())
		}
	}
}

// readLine consumes a whole line, but stops collecting it once it is longer than maxBatchLine.
func readLine(in *bufio.Reader) (line []byte, err error) {
	for {
		part, err := in.ReadSlice('\n')
		if len(line) <= maxBatchLine {
			line = append(line, part...)
		}
		if !errors.Is(err, bufio.ErrBufferFull) {
			return line, err
		}
	}
}

// answerLine judges the action in one line of input, and denies a line that it cannot read.
func answerLine(batch *guard.Batch, line []byte, dialect shellparse.Dialect) guard.Verdict {
	var asked struct {
		Command *string         `json:"command"`
		Shell   string          `json:"shell"`
		Tool    string          `json:"tool"`
		Args    json.RawMessage `json:"args"`
		Session string          `json:"session"`
	}
	var err error
	if len(line) > maxBatchLine {
		err = fmt.Errorf("it is larger than %d MB", maxBatchLine>>20)
	} else if err = json.Unmarshal(line, &asked); err == nil && asked.Command == nil && asked.Tool == "" {
		err = errors.New(`it has neither "command" nor "tool"`)
	}
	if err != nil {
		return guard.Verdict{
			Decision: guard.Deny, Rule: guard.RuleBadInput, Effects: []guard.Finding{},
			Reason: "Cannot read the line: " + err.Error(),
		}
	}
	action := guard.Action{Tool: asked.Tool, Args: asked.Args, Session: asked.Session}
	if asked.Shell != "" {
		dialect = shellparse.DialectOf(asked.Shell)
	}
	if asked.Command != nil {
		action.Command, action.Shells = *asked.Command, []shellparse.Dialect{dialect}
	}
	return batch.Check(action)
}
