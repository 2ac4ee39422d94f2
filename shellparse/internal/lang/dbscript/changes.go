package dbscript

import (
	"slices"
	"strings"
)

const (
	sqlReaders = "SELECT WITH SHOW EXPLAIN DESCRIBE DESC VALUES TABLE USE SET RESET BEGIN START COMMIT ROLLBACK END " +
		"PRAGMA HELP STATUS DECLARE FETCH CLOSE PRINT GO EXIT QUIT COPY ( ."
	// sqlWriters make a statement that starts as a read into a change.
	sqlWriters = "INSERT UPDATE DELETE MERGE INTO GLOBAL PERSIST SETVAL NEXTVAL PG_TERMINATE_BACKEND PG_CANCEL_BACKEND " +
		"PG_PROMOTE PG_DROP_REPLICATION_SLOT PG_RELOAD_CONF ALTER CREATE DROP TRUNCATE GRANT REVOKE"
	redisReaders = "GET MGET GETRANGE STRLEN EXISTS TYPE TTL PTTL KEYS SCAN RANDOMKEY DBSIZE INFO PING ECHO TIME ROLE " +
		"MONITOR SELECT AUTH HELLO QUIT DUMP OBJECT MEMORY LATENCY SLOWLOG COMMAND LASTSAVE HGET HMGET HGETALL HKEYS HVALS " +
		"HLEN HEXISTS HSCAN LRANGE LLEN LINDEX LPOS SMEMBERS SISMEMBER SCARD SSCAN SRANDMEMBER SINTER SUNION SDIFF ZRANGE " +
		"ZREVRANGE ZRANGEBYSCORE ZREVRANGEBYSCORE ZCARD ZCOUNT ZSCORE ZRANK ZREVRANK ZSCAN XRANGE XREVRANGE XLEN XINFO XREAD " +
		"XPENDING PFCOUNT BITCOUNT GETBIT SUBSCRIBE PSUBSCRIBE PUBSUB JSON.GET FT.SEARCH FT.INFO"
	mongoWriters = "insert update replace delete remove drop create rename bulkWrite findOneAnd findAndModify save " +
		"grant revoke shutdown stepDown reconfig killOp"
)

// Changes reports whether text may change data, a schema or the server. What cannot be determined may.
func Changes(dialect, text string) bool {
	text = strings.TrimPrefix(text, "\uFEFF")
	switch dialect {
	case "redis":
		return changesRedis(text)
	case "mongo":
		return changesMongo(text)
	}
	return slices.ContainsFunc(lexRules{nested: true}.statementsOf(text), statement.changes)
}

// statementsOf splits SQL at semicolons. A client's backslash command ends with its line.
func (r lexRules) statementsOf(text string) (all []statement) {
	tokens := tokenize(text, r)
	for start, end := 0, 0; start < len(tokens); start = end {
		isCommand := tokens[start].word == `\`
		for end = start + 1; end < len(tokens) && tokens[end-1].word != ";"; end++ {
			if isCommand && strings.Contains(text[tokens[end-1].end:tokens[end].start], "\n") {
				break
			}
		}
		if tokens[start].word != ";" {
			all = append(all, statement{text: text, tokens: tokens[start:end]})
		}
	}
	return all
}

// has reports whether one of the keywords occurs, other than as a column or in a locking clause.
func (s statement) has(words string) bool {
	for i, t := range s.tokens {
		if oneOf(t.word, words) && !oneOf(s.word(i-1), ". FOR KEY") {
			return true
		}
	}
	return false
}

func (s statement) changes() bool {
	switch first := s.word(0); {
	case first == `\` && s.word(1) == "COPY":
		return !s.has("TO")
	case first == `\`:
		return oneOf(s.word(1), "I IR INCLUDE GEXEC PASSWORD")
	case first == "COPY":
		return !s.has("TO") || s.has(sqlWriters)
	case oneOf(first, "SHOW DESCRIBE DESC HELP"), first == "EXPLAIN" && !s.has("ANALYZE ANALYSE"):
		return false
	}
	return !oneOf(s.word(0), sqlReaders) || s.has(sqlWriters)
}

func changesRedis(text string) bool {
	for line := range strings.Lines(strings.ToUpper(text)) {
		words := append(strings.Fields(line), "", "")
		inspects := oneOf(words[0], "CONFIG CLIENT CLUSTER ACL") && oneOf(words[1], "GET LIST INFO NODES SLOTS WHOAMI")
		if words[0] != "" && !inspects && !oneOf(words[0], redisReaders) {
			return true
		}
	}
	return false
}

func changesMongo(text string) bool {
	tokens := tokenize(text, lexRules{backslashes: true, javascript: true})
	for i := 1; i+1 < len(tokens); i++ {
		if tokens[i-1].word == "." && tokens[i+1].word == "(" {
			name := tokens[i].content(text)
			if slices.ContainsFunc(strings.Fields(mongoWriters), func(w string) bool { return strings.HasPrefix(name, w) }) {
				return true
			}
		}
	}
	return strings.HasPrefix(text, unknownPrefix) || strings.Contains(text, "$out") || strings.Contains(text, "$merge")
}

// Databases returns the databases that text switches to or changes by name. It also reports whether it works on the one
// that the client connects to, which creating or dropping others does not.
func Databases(dialect, text string) (names []string, usesCurrent bool) {
	if dialect != "sql" {
		tokens := tokenize(text, lexRules{backslashes: true, javascript: true})
		for i, t := range tokens {
			if name := t.content(text); oneOf(name, "getSiblingDB getDB connect") && i+2 < len(tokens) {
				names = append(names, tokens[i+2].content(text))
			} else if name == "use" && i+1 < len(tokens) {
				names = append(names, tokens[i+1].content(text))
			}
		}
		return names, true
	}
	mysql := lexRules{backslashes: true, mysql: true}
	for _, s := range append(lexRules{nested: true}.statementsOf(text), mysql.statementsOf(text)...) {
		isWhole := oneOf(s.word(0), "CREATE DROP") && s.word(1) == "DATABASE"
		usesCurrent = usesCurrent || !isWhole
		deletes, lead := s.has("DELETE"), 0
		for i := 1; i < len(s.tokens); i++ {
			if !oneOf(s.word(i-1), "IF NOT EXISTS ONLY") {
				lead = i - 1
			}
			isNamed := oneOf(s.word(lead), "DATABASE SCHEMA KEYSPACE USE") || s.word(lead-1) == `\` && oneOf(s.word(lead), "C CONNECT U")
			inList := s.word(lead) == "," && oneOf(s.word(0), "DROP TRUNCATE")
			qualifies := s.word(i+1) == "." && (inList || oneOf(s.word(lead), "TABLE TABLES TRUNCATE UPDATE INTO") ||
				s.word(lead) == "FROM" && deletes)
			isNamed = isNamed || inList && isWhole
			if name := s.tokens[i].content(text); (isNamed || qualifies) && !oneOf(strings.ToUpper(name), "IF NOT EXISTS PUBLIC DBO MAIN ( ;") {
				names = append(names, name)
			}
		}
	}
	return names, usesCurrent
}
