package agents

import "slices"

// respelt is a file tool whose agent may change a path before it opens it. Each spelling is judged.
func respelt(read tool, spellings ...func(string) string) tool {
	return func(c *Call) error {
		err := read(c)
		for _, respell := range spellings {
			for _, op := range c.Action.Files {
				if op.Path = respell(op.Path); op.Path != "" && !slices.Contains(c.Action.Files, op) {
					c.Action.Files = append(c.Action.Files, op)
				}
			}
		}
		return err
	}
}
