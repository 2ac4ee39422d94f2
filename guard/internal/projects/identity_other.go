//go:build !linux && !darwin && !windows

package projects

func identify(string) identity { return identity{} }
