package dbscript

import "strings"

const (
	maxNesting = 4
	// unknownPrefix is the first byte of the placeholders that shellparse uses for unknown values.
	unknownPrefix = "\xf4"
	// statementLeads are the words after which a new statement may start.
	statementLeads = "; ( ) BEGIN THEN ELSE LOOP DO GO ATOMIC ANALYZE ANALYSE VERBOSE AS"
	// dataHolders are the kinds of object whose DROP loses data.
	dataHolders = "TABLE TABLES DATABASE SCHEMA KEYSPACE TABLESPACE OWNED COLLECTION COLUMNFAMILY PARTITION " +
		"STREAM DATASET CATALOG MEASUREMENT SERIES"
	// dataFreeParts are what ALTER … DROP can remove without losing rows or columns.
	dataFreeParts = "CONSTRAINT INDEX KEY PRIMARY FOREIGN DEFAULT NOT CHECK IDENTITY EXPRESSION TRIGGER " +
		"PROJECTION UNIQUE MEMBER USER"
)

func destructiveSQL(text string) string {
	variants := []lexRules{{nested: true}, {brackets: true}, {backslashes: true, mysql: true}}
	if strings.Contains(text, `\`) {
		variants = append(variants, lexRules{mysql: true}, lexRules{backslashes: true})
	}
	for _, r := range variants {
		if r.mysql && strings.Contains(text, "$$") && !strings.ContainsAny(text, "#\\!") &&
			!strings.Contains(strings.ToUpper(text), "DELIMITER") {
			continue // it has PostgreSQL's dollar quotes and no MySQL syntax
		}
		if statement := r.scan(text, 0); statement != "" {
			return statement
		}
	}
	return ""
}

// scan returns the first destructive statement in text, or "". Text that is nested too deeply counts as destructive.
func (r lexRules) scan(text string, nesting int) string {
	if nesting > maxNesting {
		return text
	}
	tokens := tokenize(text, r)
	temporary := map[string]bool{}
	for start, end := 0, 0; start < len(tokens); start = end + 1 {
		for end = start; end < len(tokens) && tokens[end].word != ";"; end++ {
		}
		s := statement{lexRules: r, text: text, tokens: tokens[start:end], temporary: temporary, nesting: nesting}
		if found := s.withoutHelp().destructive(); found != "" {
			return found
		}
	}
	return ""
}

// A statement is the tokens between two semicolons.
type statement struct {
	lexRules
	text      string
	tokens    []token
	temporary map[string]bool // tables that the same text created as temporary
	nesting   int
}

func (s statement) word(i int) string {
	if i < 0 || i >= len(s.tokens) {
		return ""
	}
	return s.tokens[i].word
}

// withoutHelp drops a leading `\h DROP TABLE`, which only asks about a statement.
func (s statement) withoutHelp() statement {
	if s.word(0) != `\` || !oneOf(s.word(1), "H HELP") {
		return s
	}
	end := 2
	for end < len(s.tokens) && s.word(end) != `\` &&
		!strings.Contains(s.text[s.tokens[end-1].start:s.tokens[end].start], "\n") {
		end++
	}
	s.tokens = s.tokens[end:]
	return s
}

func (s statement) destructive() string {
	if s.word(0) == "CREATE" && oneOf(s.word(1), "TEMP TEMPORARY") && s.word(2) == "TABLE" && s.word(3) != nameWord {
		s.temporary[s.word(3)] = true
	}
	planOnly := s.word(0) == "EXPLAIN"
	for i := range s.tokens {
		planOnly = planOnly && !oneOf(s.word(i), "ANALYZE ANALYSE")
	}
	if planOnly || oneOf(s.word(0), "GRANT REVOKE") {
		return ""
	}
	altering, unfiltered := false, s.unfilteredUpdates()
	for i, t := range s.tokens {
		altering = altering || t.word == "ALTER" && oneOf(s.word(i+1), "TABLE TYPE")
		if t.word == stringWord && s.runsString(i) {
			if found := s.scan(strings.ReplaceAll(t.content(s.text), "''", "'"), s.nesting+1); found != "" {
				return found
			}
		}
		if s.destroysAt(i, altering) || unfiltered[i] {
			if altering {
				t = s.tokens[0]
			}
			return s.text[t.start:s.tokens[len(s.tokens)-1].end]
		}
	}
	return ""
}

// runsString reports whether the string at i is executed as SQL.
func (s statement) runsString(i int) bool {
	if oneOf(s.word(i-1), "( N E") {
		i--
	}
	return oneOf(s.word(i-1), "DO EXECUTE EXEC IMMEDIATE SP_EXECUTESQL") ||
		s.word(i-1) == "FORMAT" && s.word(i-2) == "EXECUTE" ||
		s.word(i-3) == "DO" && s.word(i-2) == "LANGUAGE" ||
		s.word(i-1) == "FROM" && s.word(i-3) == "PREPARE" ||
		s.word(i-1) == "SELECT" && s.word(len(s.tokens)-1) == "GEXEC"
}

// mayStartAt reports whether a statement may start at i. Client commands and T-SQL need no semicolon, so the
// start of a line counts.
func (s statement) mayStartAt(i int) bool {
	return i == 0 || oneOf(s.word(i-1), statementLeads) ||
		!oneOf(s.word(i-1), "ON FOR OR , KEY BEFORE AFTER OF SELECT") &&
			strings.Contains(s.text[s.tokens[i-1].end:s.tokens[i].start], "\n")
}

// destroysAt reports whether the keyword at i destroys data. altering says that it is part of an ALTER.
func (s statement) destroysAt(i int, altering bool) bool {
	next := s.word(i + 1)
	named := next != "" && (isWordByte(next[0]) || oneOf(next, nameWord+" % [ : #"))
	switch s.word(i) {
	case "DROP":
		if altering {
			return !oneOf(next, dataFreeParts) && next != ""
		}
		if oneOf(next, "FOREIGN EXTERNAL PLUGGABLE") {
			next = s.word(i + 2)
		}
		cascades := oneOf(next, "TYPE DOMAIN EXTENSION USER") && s.word(len(s.tokens)-1) == "CASCADE"
		unknownObject := s.mayStartAt(i) && strings.HasPrefix(next, unknownPrefix)
		return cascades || unknownObject || oneOf(next, dataHolders) && !s.onlyTemporary(i+2)
	case "TRUNCATE":
		startsStatement := s.mayStartAt(i) && s.word(i-1) != "AS" && next != ""
		isStatement := next == "TABLE" || next == "PARTITION" || startsStatement || len(s.tokens) == 1
		return (named || next == "") && isStatement && !s.onlyTemporary(i+1)
	case "DELETE":
		if altering {
			return oneOf(next, "WHERE IN")
		}
		isStatement := next == "FROM" || oneOf(s.word(i-1), "THEN DETACH") ||
			named && s.mayStartAt(i) && s.word(i-1) != "AS"
		return isStatement && !s.onlyTemporary(i+1)
	case "CLEAR":
		return altering && next == "COLUMN"
	case "CREATE":
		return startsWith(s.tokens[i:], "CREATE OR REPLACE") && oneOf(s.word(i+3), "TABLE DATABASE SCHEMA")
	case "INSERT":
		return next == "OVERWRITE"
	}
	return false
}

// onlyTemporary reports whether the operand at i is a single temporary table.
func (s statement) onlyTemporary(i int) bool {
	for oneOf(s.word(i), "IF EXISTS TABLE FROM") {
		i++
	}
	if s.word(i) == "#" || oneOf(s.word(i), "TEMP PG_TEMP") && s.word(i+1) == "." {
		return s.word(i+2) != "," && s.word(i+3) != ","
	}
	return s.temporary[s.word(i)] && !oneOf(s.word(i+1), ", .")
}

// unfilteredUpdates returns the position of each UPDATE … SET whose own WHERE is missing or always true.
func (s statement) unfilteredUpdates() map[int]bool {
	unfiltered := map[int]bool{}
	open := []int{-1} // the UPDATE at each level of parentheses
	for i, t := range s.tokens {
		update := &open[len(open)-1]
		switch {
		case t.word == "(":
			open = append(open, -1)
		case t.word == ")" && len(open) > 1:
			open = open[:len(open)-1]
		case t.word == "UPDATE" && s.mayStartAt(i) && s.word(i+1) != "SET" && !s.temporary[s.word(i+1)]:
			*update = i
		case *update < 0:
		case t.word == "SET":
			unfiltered[*update] = true
		case t.word == "WHERE" || t.word == "OR" && s.word(i-1) != "UPDATE":
			unfiltered[*update] = s.alwaysTrue(i+1) || t.word == "OR" && unfiltered[*update]
		}
	}
	return unfiltered
}

// alwaysTrue recognises TRUE, 1 and x = x at i.
func (s statement) alwaysTrue(i int) bool {
	for s.word(i) == "(" {
		i++
	}
	ends := func(i int) bool { return s.word(i) == "" || oneOf(s.word(i), ") OR RETURNING ORDER") }
	if oneOf(s.word(i), "TRUE 1") && ends(i+1) {
		return true
	}
	return s.word(i+1) == "=" && s.word(i+2) != "" && ends(i+3) &&
		s.tokens[i].content(s.text) == s.tokens[i+2].content(s.text) && !strings.HasPrefix(s.word(i), unknownPrefix)
}
