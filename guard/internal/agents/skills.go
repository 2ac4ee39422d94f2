package agents

import "path/filepath"

// skillsNamed returns the skills of a name in the folders of an agent that has adopted Claude Code's SKILL.md.
func (c *Call) skillsNamed(name string, folders []string) (found []*definition) {
	if c.Event != PreTool {
		return nil
	}
	l := newLibrary(c)
	for _, folder := range folders {
		for _, below := range []string{"skill", "skills"} {
			for _, d := range l.definitionsIn(filepath.Join(folder, below), isSkillFile) {
				if d.isNamed(name) {
					found = append(found, d)
				}
			}
		}
	}
	return found
}
