package cli

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"runtime"

	"github.com/urfave/cli/v2"

	"github.com/progent-guard/guard/guard"
	"github.com/progent-guard/guard/guard/internal/launch"
)

func (a *app) check(c *cli.Context) error {
	if c.Bool("batch") {
		if a.command != nil || c.Args().Present() {
			return errors.New("check --batch reads its actions from stdin, and takes no command")
		}
		return a.checkBatch()
	}
	return a.judge(c, func(verdict guard.Verdict) { a.println(verdict.String()) })
}

// judge is the action of check and explain, which differ only in how they show a verdict as text.
func (a *app) judge(c *cli.Context, show func(guard.Verdict)) error {
	if c.Args().Present() {
		return usageError(c, "put -c or -- before %q", c.Args().First())
	}
	p, err := parseProposal(a.command, a.inv.Env)
	if err != nil {
		return err
	}
	engine, err := a.inv.Engine(guard.Options{Env: p.env})
	if err != nil {
		return err
	}
	verdict := engine.Check(p.action)
	if !c.Bool("json") {
		show(verdict)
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
	// batchLookahead is how many lines are read ahead of the one being judged.
	batchLookahead = 16
)

// checkBatch answers each line of stdin. It caches what it learns of the workspace only while more
// input is waiting, so a caller may change files between one answer and its next question.
func (a *app) checkBatch() error {
	engine, err := a.inv.Engine(guard.Options{Env: launch.ShellEnv(a.inv.Env)})
	if err != nil {
		return err
	}
	batch := engine.Batch()
	answers := bufio.NewWriterSize(a.stdout, batchBuffer)
	encoder, questions := jsonLines(answers), make(chan batchQuestion, batchLookahead)
	var readErr error
	go func() {
		defer close(questions)
		readErr = readQuestions(bufio.NewReaderSize(a.stdin, batchBuffer), questions)
	}()
	for {
		if len(questions) == 0 {
			runtime.Gosched() // let the reader catch up, in case it has more input
		}
		if len(questions) == 0 {
			if err := answers.Flush(); err != nil {
				return err
			}
			batch.Refresh()
		}
		question, more := <-questions
		if !more {
			return errors.Join(readErr, answers.Flush())
		}
		if err := encoder.Encode(question.answer(batch)); err != nil {
			return err
		}
	}
}

// A batchQuestion is one line of input: an action, or the error from parsing it.
type batchQuestion struct {
	action guard.Action
	err    error
}

func (q batchQuestion) answer(batch *guard.Batch) guard.Verdict {
	if q.err != nil {
		return guard.Verdict{
			Decision: guard.Deny, Rule: guard.RuleBadInput, Effects: []guard.Finding{},
			Reason: "Cannot read the line: " + q.err.Error(),
		}
	}
	return batch.Check(q.action)
}

func readQuestions(in *bufio.Reader, questions chan<- batchQuestion) error {
	for {
		line, err := readLine(in)
		if len(line) > maxBatchLine {
			questions <- batchQuestion{err: fmt.Errorf("it is larger than %d MB", maxBatchLine>>20)}
		} else if line = bytes.TrimSpace(bytes.TrimPrefix(line, []byte("\ufeff"))); len(line) > 0 {
			questions <- parseQuestion(line)
		}
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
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

func parseQuestion(line []byte) batchQuestion {
	var asked struct {
		Command *string         `json:"command"`
		Tool    string          `json:"tool"`
		Args    json.RawMessage `json:"args"`
		Session string          `json:"session"`
	}
	err := json.Unmarshal(line, &asked)
	if err == nil && asked.Command == nil && asked.Tool == "" {
		err = errors.New(`it has neither "command" nor "tool"`)
	}
	if err != nil {
		return batchQuestion{err: err}
	}
	action := guard.Action{Tool: asked.Tool, Args: asked.Args, Session: asked.Session}
	if asked.Command != nil {
		action.Command = *asked.Command
	}
	return batchQuestion{action: action}
}
