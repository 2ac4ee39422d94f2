package credential

import (
	"encoding/base64"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/progent-guard/guard/internal/dotenv"
	"github.com/progent-guard/guard/internal/wellknown"
)

// A Secret is a value, with the name of its variable, its file or its kind.
type Secret struct {
	Name, Value string
	// File is where the value is kept, if that is known.
	File string
	// isPublic marks a value that only has the looks of a secret, such as a key for browsers.
	isPublic bool
}

// minLength is that of the shortest value that counts as a secret.
const minLength = 4

// InSetting returns the secrets in the value of a variable or key. With anyName, a random value counts whatever
// it is called, as suits a file that exists to hold secrets.
func InSetting(name, value string, anyName bool) (found []Secret) {
	if value = strings.TrimSpace(value); len(value) < minLength {
		return nil
	}
	add := func(part string) {
		if len(part) >= minLength && !isExample(part) && !isOrdinary(part) {
			found = append(found, Secret{Name: name, Value: part})
		}
	}
	if isPublic(name) && !strings.Contains(value, "://") {
		return []Secret{{Name: name, Value: value, isPublic: true}}
	}
	for _, token := range Tokens(value) {
		found = append(found, Secret{Name: name, Value: token.Value})
		if plain, err := url.PathUnescape(token.Value); err == nil && plain != token.Value {
			add(plain)
		}
	}
	switch {
	case strings.Contains(value, "-----BEGIN "), isPublic(name):
	case strings.Contains(value, "://") || strings.Contains(value, ";") && strings.Count(value, "=") > 1:
		for _, part := range partsOfAddress(name, value) {
			add(part)
		}
	case anyName && looksRandom(value) && !strings.ContainsAny(value, " \t\n") && !namesIdentifier(name) && !isObjectID(value),
		mayNameSecret(name) && namesSecret(name):
		if describes(name, value) {
			break
		}
		for line := range strings.Lines(strings.TrimPrefix(value, "Bearer ")) {
			add(strings.TrimSpace(line))
		}
		// Docker and npm keep user:password in base64.
		if plain, err := base64.StdEncoding.DecodeString(value); err == nil && strings.HasSuffix(name, "auth") {
			_, password, _ := strings.Cut(string(plain), ":")
			add(password)
		}
	}
	return found
}

// mayNameSecret is a quick test that most names fail. It saves time in a large file.
func mayNameSecret(name string) bool {
	return containsAny(strings.ToLower(name), "token secret pas key cred pat dsn auth pw pin salt pepper seed mnemonic private cookie bearer")
}

func isPublic(name string) bool { return containsAny(strings.ToUpper(name), "PUBLIC PUBLISHABLE") }

// namesIdentifier reports the name of something that looks random and is no secret.
func namesIdentifier(name string) bool {
	words := wellknown.Words(name)
	return len(words) > 0 && wellknown.ListHas("id ids uuid sha commit revision version digest checksum fingerprint "+
		"arn address account bucket name host domain region project tenant cert certificate ca data image tag model user username", words[len(words)-1])
}

// isObjectID reports an id by the prefix that Stripe, OpenAI or Vercel gives it.
func isObjectID(value string) bool {
	prefix, _, _ := strings.Cut(strings.Replace(value, "-", "_", 1), "_")
	return wellknown.ListHas("price plan acct cus org proj asst prj team", prefix)
}

// partsOfAddress returns the secret parameters of a URL or a connection string, and the random part of a webhook.
func partsOfAddress(name, address string) (parts []string) {
	for field := range strings.FieldsFuncSeq(address, func(r rune) bool { return strings.ContainsRune("?&;", r) }) {
		if key, value, ok := strings.Cut(field, "="); ok && !strings.Contains(key, "/") && (namesSecret(key) || key == "sig") {
			parts = append(parts, value)
		}
	}
	if containsAny(strings.ToUpper(name), "HOOK SECRET RPC") {
		if last := address[strings.LastIndexByte(address, '/')+1:]; looksRandom(last) || mayBeRandom(last) && len(last) >= 20 {
			parts = append(parts, last)
		}
	}
	return parts
}

// InLines returns the secrets in a file of lines: dotenv, INI, TOML, YAML, XML, netrc, pgpass, a key or a bare token.
// One that has no name of its own gets that of the setting above it, or else fileName.
func InLines(fileName, content string, anyName bool) (found []Secret) {
	above, inArmor := fileName, false
	for line := range strings.Lines(content) {
		line = strings.TrimSpace(line)
		body := strings.TrimLeft(line, "#; \t")
		if begins, ends := strings.LastIndex(line, "-----BEGIN "), strings.LastIndex(line, "-----END "); inArmor || begins > ends {
			inArmor = ends < 0 || begins > ends
			continue // Tokens finds a private key, and a certificate is no secret
		}
		name, separator, text := cutSetting(body)
		word := strings.Trim(body, `"',\`)
		switch {
		case strings.HasPrefix(body, "<") && strings.Contains(body, "</"):
			for element := range strings.SplitSeq(body[1:], "<") {
				name, text, _ = strings.Cut(element, ">")
				found = append(found, InSetting(name, text, anyName)...)
			}
		case separator != "" && (strings.Trim(text, "=\"'") != "" || !looksRandom(name)):
			above = name[strings.LastIndexByte(name, ':')+1:] // npm puts the registry first
			above = unquote(above)
			for _, value := range readings(text) {
				found = append(found, InSetting(above, value, anyName)...)
			}
		case strings.Contains(body, "://"):
			found = append(found, InSetting(fileName, body, false)...)
		case strings.Contains(fileName, "pgpass") && strings.Count(body, ":") >= 4:
			found = append(found, InSetting("password", strings.NewReplacer(`\:`, ":", `\\`, `\`).Replace(strings.SplitN(body, ":", 5)[4]), false)...)
		case body == line && runLength(word, isTokenByte) == len(word) && looksRandom(word) && !isExample(word):
			if above == fileName || namesSecret(above) {
				found = append(found, Secret{Name: above, Value: word})
			}
		case strings.HasSuffix(fileName, "netrc"):
			words := strings.Fields(body)
			if i := slices.Index(words, "password"); i >= 0 && i+1 < len(words) {
				found = append(found, InSetting("password", unquote(words[i+1]), false)...)
			}
		}
	}
	for _, token := range Tokens(content) {
		if token.Name == nameOfKind(privateKey) {
			found = append(found, token.Secret)
		}
	}
	return found
}

// readings returns the values that programs may read from the text of a setting. They differ over escapes and comments.
func readings(text string) []string {
	values := []string{dotenv.File{}.ValueOf(text)}
	if quoted, err := strconv.QuotedPrefix(text); err == nil && text[0] == '"' {
		unescaped, _ := strconv.Unquote(quoted)
		return []string{unescaped, quoted[1 : len(quoted)-1]}
	}
	if text != "" && text[0] != '"' && text[0] != '\'' {
		literal, _, _ := strings.Cut(text, " #")
		uncommented, _, _ := strings.Cut(literal, "#")
		values = append(values, literal, uncommented)
	}
	return slices.Compact(values)
}

// looksRandom reports a value that a machine has made up, such as a token or a UUID.
func looksRandom(value string) bool {
	return len(value) >= 16 && (hasRandomRun(value, 16) || strings.ContainsAny(value, "0123456789") &&
		(hasRandomRun(value, 12) || isRandom(value) && hasRandomRun(strings.Map(dropPunctuation, value), 24) && !hasWord(value)))
}

func dropPunctuation(r rune) rune {
	if strings.ContainsRune("-_+/", r) {
		return -1
	}
	return r
}

// hasWord reports a part between punctuation that reads as a word or as several, and is not hexadecimal.
func hasWord(value string) bool {
	return slices.ContainsFunc(strings.FieldsFunc(value, isNotAlphanumeric), func(part string) bool {
		return len(part) >= 4 && !strings.ContainsFunc(part, unicode.IsDigit) && !isRandom(part) && strings.Trim(part, "abcdefABCDEF") != ""
	})
}

// isDistinctive reports a value that does not turn up in a text by chance, as a word or a number may.
func isDistinctive(value string) bool {
	has := func(class func(rune) bool) bool { return strings.ContainsFunc(value, class) }
	isSymbol := func(r rune) bool { return isNotAlphanumeric(r) && !strings.ContainsRune("-_./ ", r) }
	return len(value) >= 16 || len(value) >= 8 && has(unicode.IsLetter) && (has(unicode.IsDigit) || has(isSymbol) || isRandom(value))
}

// isOrdinary reports a value that is no secret whatever its name: a small number, a duration, a path or a host.
func isOrdinary(value string) bool {
	if digits := strings.TrimRight(value, "smhd"); len(digits) <= 5 && strings.Trim(digits, "0123456789.") == "" {
		return true
	}
	isPath := strings.HasPrefix(value, "/") || strings.HasPrefix(value, "~/") || strings.HasPrefix(value, "./") ||
		strings.HasPrefix(value, "../") || strings.HasPrefix(value[1:], `:\`)
	if isPath {
		return strings.ContainsAny(value, `.-_ \`) || !looksRandom(value)
	}
	// A host, a file name or an address for mail ends in a few letters after a dot.
	stem := strings.TrimRightFunc(value, unicode.IsLower)
	ending := len(value) - len(stem)
	return strings.HasSuffix(stem, ".") && 2 <= ending && ending <= 9 && !hasRandomRun(value, 12) && value == strings.ToLower(value) &&
		!strings.ContainsAny(value, "!#$%&*")
}

// exampleWords make up the values in manuals, the defaults of development servers, and ordinary settings.
const exampleWords = " a abc access admin an api app auth bar basic baz bearer change changeit changeme client common database db def default demo dev " +
	"development disabled docker dummy enabled example fake false foo foobar goes guest here hidden id in insecure insert is jwt key lax local " +
	"localhost long me minio mongo my mysecretpassword mysql name neo new no none not null oauth off on optional " +
	"or pass passwd password please postgres postgresql prod production put pw pwd rabbitmq random real redis replace required root s sample secret " +
	"secure set some staging strict string super test testing the this tiger to token true undefined unset use user username value " +
	"very x xyz yes your "

// isExample reports a value that stands for a secret, or is one that everybody knows.
func isExample(value string) bool {
	lower := strings.ToLower(value)
	isReference := strings.HasPrefix(value, "$") && (strings.ContainsAny(value, "({") || value == strings.ToUpper(value) || value == lower && dotenv.IsName(value[1:]))
	if isReference || isPlaceholder(value) || containsAny(lower, "example xxxxx placeholder redacted changeme "+placeholderMark) {
		return true
	}
	for word := range strings.FieldsFuncSeq(lower, isNotAlphanumeric) {
		letters := strings.TrimRight(word, "0123456789")
		if !strings.HasPrefix("1234567890", word[len(letters):]) || letters != "" && !isExampleWord(letters) {
			return false
		}
	}
	return true
}

// isExampleWord also accepts two words that are run together, as in "testpassword".
func isExampleWord(word string) bool {
	const shortest, longest = 2, 24
	has := func(part string) bool { return strings.Contains(exampleWords, " "+part+" ") }
	for i := shortest; i <= len(word)-shortest && len(word) <= longest; i++ {
		if has(word[:i]) && has(word[i:]) {
			return true
		}
	}
	return has(word)
}

// MayHoldValue is a quick test for a word that could be a password or a token: eight bytes or more, with letters
// and digits, or else random. Most command lines have none.
func MayHoldValue(text string) bool {
	const long = 16 << 10 // reading such a text costs more than assuming that it has one
	if len(text) > long {
		return true
	}
	for word := range strings.FieldsFuncSeq(text, func(r rune) bool { return strings.ContainsRune(" \t\n/=\"'", r) }) {
		if len(word) >= 8 && strings.ContainsFunc(word, unicode.IsLetter) && (strings.ContainsAny(word, "0123456789!@#%^") || hasRandomRun(word, 12)) {
			return true
		}
	}
	return false
}

// MayHoldToken is a narrower test than MayHoldValue, which the names of files and most ids of commits fail.
func MayHoldToken(text string) bool {
	for word := range strings.FieldsFuncSeq(text, isNotAlphanumeric) {
		if isCommit := len(word) == 40 && strings.Trim(word, "0123456789abcdef") == ""; len(word) >= 16 && !isCommit && isRandom(word) {
			return true
		}
	}
	return false
}
