package target

import (
	"cmp"
	"path"
	"strings"

	"github.com/progent-guard/guard/shellparse/internal/match"
	"github.com/progent-guard/guard/shellparse/internal/value"
)

// An address is a URL, [user@]host[:port][/path] or a connection string, without its user and password.
type address struct {
	host, path string
}

// maxAddressBytes bounds the text that is taken for an address.
const maxAddressBytes = 8 << 10

func parseAddress(text string) address {
	if len(text) > maxAddressBytes {
		return address{value.Top, value.Top}
	}
	scheme, rest, isURL := strings.Cut(strings.TrimPrefix(text, "jdbc:"), "://")
	if !isURL {
		scheme, rest = "", text
	}
	if key, _, assigns := strings.Cut(rest, "="); !isURL && assigns && !strings.ContainsAny(key, "@:/") {
		return parseSettings(text, "; ")
	}
	// A password may hold any character, so only a "?" that a setting follows starts the query.
	var query address
	for at, r := range rest {
		if r != '?' && r != ';' {
			continue
		}
		if key, _, assigns := strings.Cut(rest[at+1:], "="); assigns && isPlain(key) {
			rest, query = rest[:at], parseSettings(rest[at+1:], "&;")
			break
		}
	}
	rest = rest[strings.LastIndex(rest, "@")+1:]
	if match.Any("unix|npipe|file|sqlite*", scheme) {
		return address{path: path.Base(rest)}
	}
	rest = strings.NewReplacer("tcp(", "", ")", "", "tcp:", "").Replace(rest) // as Go and SQL Server spell a host
	name, location, _ := strings.Cut(rest, "/")
	if literal, ok := strings.CutPrefix(name, "["); ok {
		name, _, _ = strings.Cut(literal, "]")
	} else if name != "::1" {
		var port string
		name, port, _ = strings.Cut(name, ":")
		if port, _, _ = strings.Cut(port, ","); isURL && value.Known(port) && strings.Trim(port, "0123456789") != "" {
			return address{value.Top, value.Top} // that was a user and a part of a password
		}
	}
	return address{cmp.Or(query.host, name), cmp.Or(query.path, location)}
}

// parseSettings reads NAME=value pairs.
func parseSettings(text, separators string) (a address) {
	for setting := range strings.FieldsFuncSeq(text, func(r rune) bool { return strings.ContainsRune(separators, r) }) {
		switch key, text, _ := strings.Cut(setting, "="); {
		case match.Any("host|hostaddr|server|source|service", key):
			a.host = strings.TrimPrefix(strings.Trim(text, `'"`), "tcp:")
		case match.Any("dbname|database|databaseName|catalog", key):
			a.path = strings.Trim(text, `'"`)
		}
	}
	return a
}

// hostIn returns the host in an address, or the folder of a socket.
func hostIn(text string) string {
	if strings.HasPrefix(text, "/") {
		return plain(text)
	}
	if match.Any("file:*|sqlite:*", text) {
		return ""
	}
	return strings.ToLower(plain(parseAddress(text).host))
}

// databaseIn returns the database in an address. Other text is a name, or a file of which only the name counts.
func databaseIn(text string) string {
	if !strings.ContainsAny(text, "@=") && !strings.Contains(text, "://") {
		text, _, _ = strings.Cut(text, "?")
		return plain(path.Base(strings.TrimPrefix(text, "file:")))
	}
	return plain(parseAddress(text).path)
}

// withoutCredentials leaves a name as it is, and reduces a URL to its host and path.
func withoutCredentials(text string) string {
	if !strings.Contains(text, "://") {
		return text
	}
	a := parseAddress(text)
	return plain(strings.TrimSuffix(a.host+"/"+a.path, "/"))
}

// plain returns an unknown value for text that is no name, and so may be a part of a secret.
func plain(text string) string {
	if isPlain(value.Fill(text, "")) {
		return text
	}
	return value.Top
}

func isPlain(text string) bool {
	return !strings.ContainsFunc(text, func(r rune) bool { return !isAlphanumeric(r) && !strings.ContainsRune("._-:/,*", r) })
}

func isAlphanumeric(r rune) bool {
	return r >= 'a' && r <= 'z' || r >= 'A' && r <= 'Z' || r >= '0' && r <= '9'
}
