package wellknown

import "testing"

func check(t *testing.T, is func(string) bool, yes, no []string) {
	t.Helper()
	for _, name := range yes {
		if !is(name) {
			t.Errorf("%q is not recognised", name)
		}
	}
	for _, name := range no {
		if is(name) {
			t.Errorf("%q is recognised", name)
		}
	}
}

func TestIsSecretVariable(t *testing.T) {
	check(t, IsSecretVariable, append([]string{"SENTRY_DSN", "PGPASSWORD", "API_KEY_2"}, TypicalSecretVariables...),
		[]string{"PATH", "PWD", "MONKEY", "TOKEN_FILE", "AWS_ACCESS_KEY_ID", "NEXT_PUBLIC_KEY", "GIT_CONFIG_KEY_0", "CI_CACHE_KEY"})
}

func TestIsLoopback(t *testing.T) {
	check(t, IsLoopback, []string{"localhost", "LocalHost", "app.localhost", "127.0.0.2", "::1", "0.0.0.0"},
		[]string{"", "localhost.example.com", "127.0.0.1.example.com", "10.0.0.1", "notlocalhost"})
}

func TestIsDependencyFolder(t *testing.T) {
	check(t, IsDependencyFolder, []string{"node_modules", "venv"}, []string{"src", "build"})
}
