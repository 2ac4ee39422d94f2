package rules

import (
	"fmt"
	"strings"
	"testing"
)

func layerOf(t *testing.T, kind LayerKind, trusted bool, text string) Layer {
	t.Helper()
	p, err := Parse("p", "/", []byte(text))
	if err != nil {
		t.Fatal(err)
	}
	return Layer{p, kind, trusted}
}

func hostRule(match, decision, more string) string {
	return fmt.Sprintf("[[network]]\nmatch = %q\ndecision = %q\n%s\n", match, decision, more)
}

func TestWhatNeedsTheProxy(t *testing.T) {
	for text, want := range map[string]string{
		"":                                      "",
		hostRule("a", "allow", ""):              "",
		hostRule("a", "deny", "who = 'person'"): "",
		hostRule("a", "deny", "observe = true"): "",
		hostRule("a", "ask", "id = 'r'\nafter = 'secrets.*'"): "r",
		"default = 'ask'": "p:default",
		"default = 'ask'\n" + hostRule("*", "allow", ""):                   "",
		"default = 'ask'\n" + hostRule("*", "allow", "branch = 'main'"):    "p:default",
		hostRule("*", "allow", "") + hostRule("a", "deny", "id = 'r'"):     "r",
		hostRule("*", "allow", "priority = 1") + hostRule("a", "deny", ""): "",
	} {
		if got := (Stack{layerOf(t, Repository, false, text)}).Network(newWorld(t)).Restrictions; strings.Join(got, " ") != want {
			t.Errorf("%s: got %q, want %q", text, got, want)
		}
	}
}

func TestWhoOpensPorts(t *testing.T) {
	const ports = "sandbox = { connect_ports = [2, 1, 1], listen_ports = 2 }\n"
	user := layerOf(t, User, true, ports)
	for name, c := range map[string]struct {
		stack Stack
		want  string
	}{
		"the user":                {Stack{user}, "[1] [2]"},
		"a trusted repository":    {Stack{layerOf(t, Repository, true, ports)}, "[1] [2]"},
		"an untrusted one":        {Stack{layerOf(t, Repository, false, ports)}, "[] []"},
		"a task":                  {Stack{layerOf(t, Task, true, ports)}, "[] []"},
		"the machine forbids it":  {Stack{layerOf(t, Machine, true, "default = 'deny'\nsandbox.connect_ports = 9"), user}, "[9] []"},
		"it forbids another host": {Stack{layerOf(t, Machine, true, hostRule("a", "deny", "")), user}, "[1] [2]"},
	} {
		if n := c.stack.Network(newWorld(t)); fmt.Sprint(n.ConnectPorts, n.ListenPorts) != c.want {
			t.Errorf("%s: got %v, want %s", name, n, c.want)
		}
	}
	for _, bad := range []string{"0", "65536", "-1", "'5432'", "['3000-3010']", "[[1]]", "80.0"} {
		if _, err := Parse("p", "/", []byte("sandbox.listen_ports = "+bad)); err == nil || !strings.Contains(err.Error(), "1 to 65535") {
			t.Errorf("%s: %v", bad, err)
		}
	}
}

func TestWhoNamesAHost(t *testing.T) {
	names, restricts := hostRule("{db,cache}.corp", "allow", ""), hostRule("a", "deny", "")
	for name, c := range map[string]struct {
		stack Stack
		want  bool
	}{
		"a wildcard":             {Stack{layerOf(t, User, true, hostRule("*.corp", "allow", "")+restricts)}, false},
		"a sleeping rule":        {Stack{layerOf(t, User, true, hostRule("db.corp", "allow", "after = 'x'")+restricts)}, false},
		"the only layer":         {Stack{layerOf(t, Repository, false, names+restricts)}, true},
		"the user":               {Stack{layerOf(t, User, true, names), layerOf(t, Repository, false, restricts)}, true},
		"a repository, for them": {Stack{layerOf(t, User, true, restricts), layerOf(t, Repository, true, names)}, false},
		"a task, for them":       {Stack{layerOf(t, User, true, restricts), layerOf(t, Task, true, names)}, false},
	} {
		if got := c.stack.NamesHost(newWorld(t), "db.corp"); got != c.want {
			t.Errorf("%s: got %v", name, got)
		}
	}
}
