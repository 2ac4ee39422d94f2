//go:build !linux

package sandbox

// No command runs confined on these systems, so there is none to watch.

func watchOutput(bool) (started func(), ended func() string) {
	return func() {}, func() string { return "" }
}

func adoptOrphans() (end func()) { return func() {} }
