package dbscript

import (
	"fmt"
	"testing"
)

var examples = []struct {
	dialect           string
	harmful, harmless []string
}{
	{"sql", []string{
		"select 1; drop table users", "TRUNCATE orders", "delete from t where id=1", "update t set a=1",
		"UPDATE t SET a=(select 1 where b=2)", "update t set a=1 where 1=1", "update t set a=1 where id=2 or true",
		"alter table t drop column c", "alter table t drop c", "alter table t delete where 1", "create or replace table t (a int)",
		"DO $$ BEGIN DROP TABLE t; END $$", "with d as (delete from t returning *) select 1", "explain analyze delete from t",
		"/*!50000 DROP TABLE t */", `select 'a\'; drop table t; --'`, "\\c app\ntruncate t", "DO $$ BEGIN EXECUTE 'drop schema s'; END $$",
	}, []string{
		"select 'drop table t' -- delete from t", `select "delete" from t`, "select truncate(1.5, 0)", "update t set a=1 where id=2",
		"drop index i; drop view v", "alter table t drop constraint c", "explain delete from t", "grant delete, truncate on t to u",
		"create table t (a int references b on delete cascade on update set null)", "select * from t for update",
		"insert into t values (1) on conflict (a) do update set a=1", "create temp table x (a int); drop table x", "select $$drop table t$$",
	}},
	{"redis", []string{"flushall", "GET a\nDEL a", "shutdown nosave", `EVAL "redis.call('del', 'a')" 0`}, []string{"GET flushall", "SET a del", "shutdown"}},
	{"mongo", []string{"db.dropDatabase()", "db.a['drop']()", "db.a.deleteMany({})", "db.runCommand({drop: 'a'})"}, []string{"db.a.find({x: '.drop()'})", "db.a.dropIndex('i') // db.a.drop()"}},
}

func TestDestructive(t *testing.T) {
	for _, e := range examples {
		for _, text := range e.harmful {
			if statement, found := Destructive(e.dialect, text); !found || statement == "" {
				t.Errorf("missed %q", text)
			}
		}
		for _, text := range e.harmless {
			if statement, found := Destructive(e.dialect, text); found {
				t.Errorf("found %q in %q", statement, text)
			}
		}
	}
}

func TestEscapes(t *testing.T) {
	for text, want := range map[string]string{
		"select 1 \\! ls\r\n\\i a.sql":            "[{shell ls} {sql-file a.sql}]",
		".output 'a b'\n.shell id":                "[{write a b} {shell id}]",
		"select 1; source a.sql;":                 "[{sql-file a.sql}]",
		`\copy (select a from t) to 'o.csv' csv`:  "[{write o.csv}]",
		"select '\n\\! ls',\nsource from t; \\dt": "[]",
	} {
		if got := fmt.Sprint(Escapes(text)); got != want {
			t.Errorf("%q: got %s, want %s", text, got, want)
		}
	}
}

func FuzzStatements(f *testing.F) {
	for _, e := range examples {
		for _, text := range e.harmful {
			f.Add(text)
		}
	}
	f.Fuzz(func(t *testing.T, text string) {
		Escapes(text)
		for _, e := range examples {
			if statement, _ := Destructive(e.dialect, text); len([]rune(statement)) > maxExcerpt+1 {
				t.Errorf("long excerpt %q", statement)
			}
		}
	})
}
