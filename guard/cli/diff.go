package cli

import (
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/progent-guard/guard/guard/internal/display"
	"github.com/progent-guard/guard/rules"
	"github.com/progent-guard/guard/shellparse"
)

// maxInput bounds what is read of a pipe or a list of tools.
const maxInput = 64 << 20

func diffCommand(a *app) *cli.Command {
	return &cli.Command{
		Usage:     "prove that a policy permits nothing that another did not",
		ArgsUsage: "OLD NEW",
		Flags:     []cli.Flag{&cli.BoolFlag{Name: "json", Usage: "print each widening as a line of JSON"}},
		Action:    a.diffPolicies,
	}
}

func (a *app) diffPolicies(c *cli.Context) error {
	if err := atMost(c, 2); err != nil {
		return err
	}
	if c.NArg() < 2 || c.Args().Get(0) == "-" && c.Args().Get(1) == "-" {
		return usageError(c, errors.New("name two policies, the old one first"), true)
	}
	old, err := a.loadPolicy(c.Args().Get(0))
	if err != nil {
		return err
	}
	next, err := a.loadPolicy(c.Args().Get(1))
	if err != nil {
		return err
	}
	widenings := rules.Compare(old, next)
	for _, w := range widenings {
		if !c.Bool("json") {
			a.println(display.Text(w.String()))
		} else if err := jsonLines(a.stdout).Encode(wideningJSON(w)); err != nil {
			return err
		}
	}
	if len(widenings) > 0 {
		return exitNo
	}
	if !c.Bool("json") {
		a.println(display.Line(fmt.Sprintf("not wider: %s permits nothing that %s did not", next.Name(), old.Name())))
	}
	return nil
}

type widening struct {
	Rule    string           `json:"rule"`
	Reason  string           `json:"reason"`
	Example *wideningExample `json:"example,omitempty"`
}

type wideningExample struct {
	Effect shellparse.Effect `json:"effect"`
	After  []string          `json:"after,omitempty"`
	Was    rules.Decision    `json:"was"`
	Now    rules.Decision    `json:"now"`
}

func wideningJSON(w rules.Widening) widening {
	line := widening{Rule: w.Rule, Reason: w.Reason}
	if w.Example != nil {
		line.Example = &wideningExample{w.Example.Effect, w.Example.After, w.Was, w.Now}
	}
	return line
}

// loadPolicy loads a policy from a file, stdin or a process substitution such as <(git show ...).
func (a *app) loadPolicy(name string) (*rules.Policy, error) {
	if name != "-" && !strings.HasPrefix(name, "/dev/fd/") {
		return rules.Load(name)
	}
	text, err := a.readInput(name)
	if err != nil {
		return nil, err
	}
	dir, err := a.inv.Getwd()
	if err != nil {
		return nil, err
	}
	if name == "-" {
		name = "stdin"
	}
	return rules.Parse(name, dir, text)
}

func (a *app) readInput(name string) ([]byte, error) {
	if name == "-" {
		return io.ReadAll(io.LimitReader(a.stdin, maxInput))
	}
	file, err := os.Open(name)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return io.ReadAll(io.LimitReader(file, maxInput))
}
