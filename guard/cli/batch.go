package cli

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"runtime"

	"github.com/progent-guard/guard/guard"
	"github.com/progent-guard/guard/guard/internal/launch"
)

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
