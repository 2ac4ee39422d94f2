//go:build !linux

package content

import (
	"errors"
	"os"
)

func cloneFile(_, _ *os.File) error { return errors.ErrUnsupported }

func cloneRange(_ *os.File, _ int64, _ *os.File, _, _ int64) error { return errors.ErrUnsupported }

func punchHole(_ *os.File, _, _ int64) error { return errors.ErrUnsupported }
