package agents

import "testing"

// RegisterDuring adds an agent for the length of a test, which must not be parallel.
func RegisterDuring(t *testing.T, p *Profile) {
	before := All()
	t.Cleanup(func() { profiles = before })
	register(p)
}
