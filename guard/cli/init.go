package cli

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/urfave/cli/v2"

	"github.com/progent-guard/guard/guard/internal/display"
	"github.com/progent-guard/guard/guard/internal/starter"
	"github.com/progent-guard/guard/rules"
)

func initCommand(a *app) *cli.Command {
	return &cli.Command{
		Usage:  "write a starter .progent.toml that fits this repository",
		Action: a.writeStarter,
	}
}

func (a *app) writeStarter(c *cli.Context) error {
	if err := atMost(c, 0); err != nil {
		return err
	}
	_, ws, err := a.inv.Workspace()
	if err != nil {
		return err
	}
	policy := starter.For(os.DirFS(ws.Root))
	path := filepath.Join(ws.Root, rules.FileName)
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if errors.Is(err, fs.ErrExist) {
		return fmt.Errorf("%s already exists, and is left as it is", path)
	}
	if err != nil {
		return err
	}
	_, err = file.WriteString(policy.Text)
	if err = errors.Join(err, file.Close()); err != nil {
		os.Remove(path)
		return err
	}
	if len(policy.Covers) == 0 {
		a.warn("wrote %s, with examples to adapt", path)
	} else {
		a.warn("wrote %s, with rules for %s", path, display.List(policy.Covers, len(policy.Covers)))
	}
	return nil
}
