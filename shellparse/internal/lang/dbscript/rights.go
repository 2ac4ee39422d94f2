package dbscript

import (
	"slices"
	"strings"
)

const (
	// strongAttributes let a role get round the rights that it was given.
	strongAttributes = "SUPERUSER CREATEROLE CREATEUSER BYPASSRLS"
	strongRoles      = "POSTGRES ROOT DBA SYSDBA SYSADMIN SECURITYADMIN ACCOUNTADMIN DB_OWNER ADMIN SUPER RDS_SUPERUSER " +
		"CLOUDSQLSUPERUSER AZURE_PG_ADMIN SERVICE_ROLE PG_READ_ALL_DATA PG_WRITE_ALL_DATA PG_READ_SERVER_FILES " +
		"PG_WRITE_SERVER_FILES PG_EXECUTE_SERVER_PROGRAM"
	strongMongoRoles = "root dbOwner userAdminAnyDatabase readWriteAnyDatabase dbAdminAnyDatabase clusterAdmin __system"
)

// Widens returns an excerpt of the first statement that makes an administrator, grants rights on everything or to
// everyone, or turns access control off. A grant to one user on one table or database is ordinary set-up.
func Widens(dialect, text string) (statement string, found bool) {
	switch dialect {
	case "redis":
		statement = widensRedis(text)
	case "mongo":
		statement = widensMongo(text)
	default:
		statement = widensSQL(strings.TrimPrefix(text, "\uFEFF"))
	}
	return statement, statement != ""
}

func widensSQL(text string) string {
	upper := strings.ToUpper(text)
	if !strings.Contains(upper, "GRANT") && !strings.Contains(upper, "ALTER") && !strings.Contains(upper, "USER") && !strings.Contains(upper, "ROLE") {
		return ""
	}
	for _, s := range append(lexRules{nested: true}.statementsOf(text), lexRules{backslashes: true, mysql: true}.statementsOf(text)...) {
		if s.widens() {
			// What follows may be a password.
			end := slices.IndexFunc(s.tokens, func(t token) bool { return oneOf(t.word, "PASSWORD IDENTIFIED ;") })
			if end < 1 {
				end = len(s.tokens)
			}
			return excerpt(text[s.tokens[0].start:s.tokens[end-1].end])
		}
	}
	return ""
}

func (s statement) widens() bool {
	switch first := s.word(0); {
	case first == "GRANT", first == "ALTER" && s.word(1) == "DEFAULT" && s.has("GRANT"):
		return s.says("TO PUBLIC") || s.says("TO ANON") || s.says("* . *") && !s.says("GRANT USAGE ON") || s.says("GRANT OPTION") ||
			s.says("ADMIN OPTION") || s.says("GRANT ALL") && (s.says("ON ALL") || !s.has("ON")) || s.says("CONTROL SERVER") ||
			oneOf(s.word(1), strongRoles) || s.word(1) == "ROLE" && oneOf(s.word(2), strongRoles)
	case oneOf(first, "CREATE ALTER") && oneOf(s.word(1), "ROLE USER SERVER"):
		return s.has(strongAttributes) || s.says("ADD MEMBER") && s.has(strongRoles)
	}
	return s.word(0) == "ALTER" && s.says("DISABLE ROW LEVEL SECURITY")
}

// says reports whether these words occur in a row.
func (s statement) says(words string) bool {
	for i := range s.tokens {
		if startsWith(s.tokens[i:], words) {
			return true
		}
	}
	return false
}

func widensRedis(text string) string {
	for line := range strings.Lines(strings.ToUpper(text)) {
		switch words := append(strings.Fields(line), "", "", "", ""); {
		case words[0] == "ACL" && words[1] == "SETUSER" && slices.ContainsFunc(words, func(w string) bool { return oneOf(w, "+@ALL ALLCOMMANDS NOPASS") }):
			return "ACL SETUSER"
		case words[0] == "CONFIG" && words[1] == "SET" && (words[2] == "REQUIREPASS" || words[2] == "PROTECTED-MODE" && words[3] == "NO"):
			return "CONFIG SET " + words[2]
		}
	}
	return ""
}

func widensMongo(text string) (call string) {
	for _, t := range tokenize(text, lexRules{backslashes: true, javascript: true}) {
		if name := t.content(text); oneOf(name, "createUser updateUser grantRolesToUser grantRolesToRole") {
			call = name
		} else if call != "" && t.quote > 0 && oneOf(name, strongMongoRoles) {
			return call + " with the role " + name
		}
	}
	return ""
}
