package fspath

import (
	"slices"
	"testing"
)

func TestRel(t *testing.T) {
	for _, c := range []struct {
		style     Style
		path, dir string
		rel       string
		ok        bool
	}{
		{POSIX, "/a/b/c", "/a", "b/c", true},
		{POSIX, "/a", "/a", "", true},
		{POSIX, "/a", "/", "a", true},
		{POSIX, "/ab", "/a", "", false},
		{POSIX, "/a", "/a/b", "", false},
		{POSIX, "/a", "", "", false},
		{POSIX, "/A/b", "/a", "", false},
		{MacOS, "/Users/Me/B", "/users/me", "B", true},
		{Windows, `c:\Users\me`, `C:\`, `Users\me`, true},
		{Windows, `C:\Users\me2`, `C:\Users\me`, "", false},
		{Windows, `D:\Users`, `C:\`, "", false},
	} {
		if rel, ok := c.style.Rel(c.path, c.dir); rel != c.rel || ok != c.ok {
			t.Errorf("Rel(%q, %q) = %q, %t; want %q, %t", c.path, c.dir, rel, ok, c.rel, c.ok)
		}
	}
}

func TestParts(t *testing.T) {
	for _, c := range []struct {
		style                  Style
		path                   string
		root, clean, dir, base string
	}{
		{POSIX, "/a//b/../c", "/", "/a/c", "/a", "c"},
		{POSIX, `a\b`, "", `a\b`, ".", `a\b`},
		{POSIX, "/..", "/", "/", "/", ".."},
		{Windows, `C:/a\b/..\c`, `C:\`, `C:\a\c`, `C:\a`, "c"},
		{Windows, `C:\..\a`, `C:\`, `C:\a`, `C:\`, "a"},
		{Windows, `C:a`, "", `C:a`, `C:.`, "a"},
		{Windows, `\a`, "", `\a`, `\`, "a"},
		{Windows, `\\host\share\..\a`, `\\host\share\`, `\\host\share\a`, `\\host\share\`, "a"},
	} {
		s := c.style
		got := []string{s.Root(c.path), s.Clean(c.path), s.Dir(c.path), s.Base(c.path)}
		if want := []string{c.root, c.clean, c.dir, c.base}; !slices.Equal(got, want) {
			t.Errorf("%s: root, clean, dir and base are %q, want %q", c.path, got, want)
		}
	}
}

func TestUpwardEndsAtTheRoot(t *testing.T) {
	for style, want := range map[Style][]string{
		POSIX:   {"/a/b", "/a", "/"},
		Windows: {`C:\a\b`, `C:\a`, `C:\`},
	} {
		got := slices.Collect(style.Upward(style.Join(want[2], "a", "", "b")))
		if !slices.Equal(got, want) || !style.IsRoot(got[2]) || style.IsRoot(got[1]) {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
