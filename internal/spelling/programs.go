package spelling

import "slices"

// Program returns the name of a program as the first folder that has it lists it.
func (s *Speller) Program(dirs []string, name string) string {
	if dir, found := s.find(dirs, name); found {
		return s.Name(dir, name)
	}
	return name
}

// IgnoresCaseOfProgram reports whether other spellings of a name would find the same program in a list of
// folders. One that is not there yet may be put in any of them.
func (s *Speller) IgnoresCaseOfProgram(dirs []string, name string) bool {
	if dir, found := s.find(dirs, name); found {
		return s.IgnoresCaseOf(dir, name)
	}
	return slices.ContainsFunc(dirs, s.IgnoresCase)
}

func (s *Speller) find(dirs []string, name string) (dir string, found bool) {
	for _, dir := range dirs {
		if s.exists(dir, name) {
			return dir, true
		}
	}
	return "", false
}
