package mcp

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"strconv"
	"time"
)

// A stream is the state of a server-sent event stream that persists across reconnections.
type stream struct {
	lastID string
	retry  time.Duration
}

// read passes the data of each message event to take, until take reports done or fails. A connection that ends
// or breaks is not an error.
func (s *stream) read(body io.Reader, take func(data []byte) (done bool, err error)) (done bool, err error) {
	lines := bufio.NewReader(body)
	var data []byte
	id, kind := s.lastID, ""
	for !done && err == nil {
		line, readErr := readLine(lines)
		if errors.Is(readErr, errTooLarge) || len(data)+len(line) > maxMessage {
			return false, fmt.Errorf("from the server: %w", errTooLarge)
		}
		if readErr != nil {
			break
		}
		if len(line) == 0 {
			if s.lastID = id; len(bytes.TrimSpace(data)) > 0 && (kind == "" || kind == "message") {
				done, err = take(data)
			}
			data, kind = nil, ""
			continue
		}
		field, value, _ := bytes.Cut(bytes.TrimPrefix(line, []byte("\ufeff")), []byte(":"))
		switch value = bytes.TrimPrefix(value, []byte(" ")); string(field) {
		case "data":
			data = append(append(data, value...), '\n')
		case "event":
			kind = string(value)
		case "id":
			id = string(value)
		case "retry":
			if ms, err := strconv.Atoi(string(value)); err == nil {
				s.retry = time.Duration(min(max(ms, 10), 60_000)) * time.Millisecond
			}
		}
	}
	return done, err
}
