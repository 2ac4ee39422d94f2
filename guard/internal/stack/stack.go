// Package stack preallocates goroutine stacks.
//
// A stack starts small and doubles as it fills. Each time, the runtime reads the tables of every
// function on it, which in a fresh process means page faults. Growing it once, while it is still
// shallow, makes a hook call about 5% faster.
package stack

import "runtime"

// This package imports next to nothing, so it is initialised before the libraries that compile patterns.
func init() { grow(false) }

// Go runs work on a new goroutine with a stack of 64 KB.
func Go(work func()) {
	go func() {
		grow(false)
		work()
	}()
}

// grow has a large frame, which the runtime makes room for even though it is never used.
//
//go:noinline
func grow(use bool) {
	if use {
		var frame [40 << 10]byte
		runtime.KeepAlive(&frame)
	}
}
