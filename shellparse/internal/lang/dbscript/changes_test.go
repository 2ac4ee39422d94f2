package dbscript

import "testing"

func TestChanges(t *testing.T) {
	for _, c := range []struct {
		dialect, text string
		want          bool
	}{
		{"sql", "SELECT a.update FROM a WHERE b = 'insert' FOR UPDATE;;", false},
		{"sql", "\\x\nINSERT INTO a VALUES (1)", true},
		{"sql", "SELECT 1 INTO a", true},
		{"sql", "COPY a FROM STDIN", true},
		{"sql", "EXPLAIN ANALYZE DELETE FROM a", true},
		{"redis", "config get maxmemory", false},
		{"redis", "get a\nconfig set a b", true},
		{"mongo", "db.a.find({updated: 1})", false},
		{"mongo", "db.a.insertOne({})", true},
	} {
		if got := Changes(c.dialect, c.text); got != c.want {
			t.Errorf("%q: got %t", c.text, got)
		}
	}
}

func TestConsole(t *testing.T) {
	for _, c := range []struct {
		code              string
		destroys, changes bool
	}{
		{"puts User.where(a: 'delete_all').pluck(:id).drop(1)", false, false},
		{"DB::statement('SELECT 1');", false, false},
		{"Order.objects.filter(id=1).first().delete()", false, true},
		{"User.all.each { |u| u.save! }", false, true},
		{"Order.objects.filter(paid=False).delete()", true, true},
		{"User::where('id', '>', 0)\n  ->delete();", true, true},
		{`Artisan::call("migrate:fresh --seed");`, true, true},
		{"Rake::Task['db:drop'].invoke", true, true},
		{"ActiveRecord::Base.connection.execute 'TRUNCATE users'", true, true},
	} {
		if statement, changes := Console(c.code); (statement != "") != c.destroys || changes != c.changes {
			t.Errorf("%q: got %q, %t", c.code, statement, changes)
		}
	}
}
