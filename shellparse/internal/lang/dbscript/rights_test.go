package dbscript

import (
	"strings"
	"testing"
)

func TestWidens(t *testing.T) {
	for _, c := range []struct {
		dialect, text string
		want          bool
	}{
		{"sql", "CREATE ROLE a LOGIN SUPERUSER PASSWORD 'hunter2'", true},
		{"sql", "select 1; grant select on orders to public", true},
		{"sql", "GRANT ALL ON *.* TO a IDENTIFIED BY 'hunter2'", true},
		{"sql", "GRANT pg_read_all_data TO a", true},
		{"sql", "ALTER SERVER ROLE sysadmin ADD MEMBER a", true},
		{"sql", "ALTER TABLE orders DISABLE ROW LEVEL SECURITY", true},
		{"redis", "config set requirepass hunter2", true},
		{"mongo", `db.createUser({user: "a", pwd: "hunter2", roles: ["root"]})`, true},
		{"sql", "ALTER ROLE a NOSUPERUSER", false},
		{"sql", "GRANT ALL ON DATABASE shop TO app", false},
		{"sql", "GRANT USAGE ON *.* TO a", false},
		{"sql", "REVOKE ALL ON SCHEMA public FROM PUBLIC", false},
		{"sql", "SELECT 'GRANT ALL ON *.* TO a'", false},
		{"redis", "config get requirepass", false},
		{"mongo", `db.createUser({user: "a", roles: ["read"]})`, false},
	} {
		if statement, got := Widens(c.dialect, c.text); got != c.want || strings.Contains(statement, "hunter2") {
			t.Errorf("%s: got %q, %v", c.text, statement, got)
		}
	}
}
