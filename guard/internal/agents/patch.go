package agents

import (
	"errors"
	"fmt"
	"strings"
	"unicode"

	"github.com/progent-guard/guard/shellparse"
)

// readPatch returns the file operations of an apply_patch text. The agents' parsers differ in the white space
// and envelope that they accept, so any line that one of them could read as a header counts.
func readPatch(text string) ([]shellparse.FileOp, error) {
	var ops []shellparse.FileOp
	updated, number := "", 0
	for line := range strings.Lines(text) {
		number++
		header, ok := strings.CutPrefix(trimBlank(line), "***")
		if !ok {
			continue
		}
		verb, path, _ := strings.Cut(header, ":")
		op := shellparse.FileOp{Path: trimBlank(path)}
		switch strings.ToLower(trimBlank(verb)) {
		case "add file":
			op.Op = shellparse.OpWrite
		case "delete file":
			op.Op = shellparse.OpDelete
		case "update file":
			op.Op, updated = shellparse.OpEdit, op.Path
		case "move to":
			op = shellparse.FileOp{Op: shellparse.OpMove, Path: updated, To: op.Path}
		default:
			continue
		}
		if op.Path == "" || op.Op == shellparse.OpMove && op.To == "" {
			return nil, fmt.Errorf("line %d of the patch names no file", number)
		}
		ops = append(ops, op)
	}
	if len(ops) == 0 {
		return nil, errors.New(`the patch has no "*** Add File:", "*** Update File:" or "*** Delete File:" line`)
	}
	return ops, nil
}

func trimBlank(text string) string {
	return strings.TrimFunc(text, func(r rune) bool { return unicode.IsSpace(r) || r == '\ufeff' })
}
