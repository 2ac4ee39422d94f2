//go:build !linux && !darwin

package projects

func identify(string) identity { return identity{} }
