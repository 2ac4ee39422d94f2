package dbscript

import (
	"slices"
	"strings"
)

const (
	ormWipes   = "delete_all destroy_all delete_by destroy_by truncate truncate_tables drop_table drop dropIfExists dropAllTables"
	ormDeletes = "delete forceDelete"
	// ormSelections choose many rows, and ormPicks one of those.
	ormSelections = "all query table where whereIn whereNull whereNotNull whereNot filter exclude withTrashed"
	ormPicks      = "first last find findOrFail firstOrFail get"
	ormWrites     = "save update update_all update_column update_columns update_attribute updateOrCreate create " +
		"bulk_create bulk_update get_or_create update_or_create find_or_create_by firstOrCreate create_user create_superuser " +
		"insert insert_all upsert upsert_all destroy increment decrement toggle touch perform_now perform_later dispatch " + ormDeletes
	// ormRunners take SQL, or the name of one of the framework's commands.
	ormRunners = "execute exec_query statement unprepared"
	ormTasks   = "call call_command Task"
	wipeTasks  = "migrate:fresh migrate:refresh migrate:reset db:wipe db:drop db:reset db:purge db:truncate_all db:schema:load flush reset_db"
)

// Console reads code for the console of Rails, Django or Laravel by the names of its methods. It returns an
// excerpt of the first statement that destroys data, if any, and whether the code may change data at all.
func Console(code string) (destructive string, changes bool) {
	tokens := tokenize(code, lexRules{backslashes: true, mysql: true})
	start, many := 0, false
	for i, t := range tokens {
		if i > 0 && (tokens[i-1].word == ";" || strings.Contains(code[tokens[i-1].end:t.start], "\n") && !oneOf(t.word, ". -")) {
			start, many = t.start, false
		}
		name, isMethod := t.content(code), i > 0 && oneOf(tokens[i-1].word, ". : >")
		argument := ""
		if at := slices.IndexFunc(tokens[i:min(i+3, len(tokens))], func(t token) bool { return t.quote > 0 }); at > 0 {
			argument = tokens[i+at].content(code)
		}
		destroys := false
		switch {
		case t.quote > 0:
		case oneOf(name, ormTasks) && argument != "":
			task, _, _ := strings.Cut(argument, " ")
			destroys, changes = oneOf(task, wipeTasks), true
		case !isMethod:
		case oneOf(name, ormRunners):
			destroys, changes = destructiveSQL(argument) != "", changes || argument == "" || Changes("sql", argument)
		case oneOf(name, ormSelections), oneOf(name, ormPicks):
			many = oneOf(name, ormSelections)
		default:
			shortensText := name == "truncate" && i+2 < len(tokens) && tokens[i+2].word[0] >= '0' && tokens[i+2].word[0] <= '9'
			destroys = oneOf(name, ormWipes) && !shortensText && (name != "drop" || argument != "") || many && oneOf(name, ormDeletes)
			changes = changes || oneOf(name, ormWrites)
		}
		if destroys {
			statement, _, _ := strings.Cut(code[start:], "\n")
			return excerpt(statement), true
		}
	}
	return "", changes
}
