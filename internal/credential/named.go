package credential

import (
	"slices"
	"strings"
	"unicode"

	"github.com/progent-guard/guard/internal/wellknown"
)

// findNamed matches a random value after a secret's name: that of a variable, a key, a header, a parameter or a flag.
func findNamed(text string, at int) []Match {
	const maxName, minValue = 64, 10
	isPart := func(b byte) bool { return isWordByte(b) || b == '-' }
	nameEnd := at + runLength(text[at:min(len(text), at+maxName)], isPart)
	separator, start := separatorAt(text, nameEnd)
	isAssigned := strings.ContainsAny(separator, "=:")
	if !isAssigned && separator != " " {
		return nil
	}
	end := start + runLength(ahead(text, start), isTokenByte)
	if isCode := end < len(text) && strings.IndexByte("([:", text[end]) >= 0; end-start < minValue || isCode {
		return nil
	}
	value, nameStart := text[start:end], at
	for nameStart > max(0, at-maxName) && isPart(text[nameStart-1]) && (!startsWord(text, nameStart) || text[nameStart-1] == '-' || text[nameStart] == '-') {
		nameStart--
	}
	name := strings.TrimLeft(text[nameStart:nameEnd], "-")
	var isSecret bool
	if isFlag := strings.HasPrefix(text[nameStart:], "--"); name == strings.ToUpper(name) && !strings.Contains(name, "-") {
		isLabel := !strings.Contains(name, "_") && !strings.Contains(separator, "=") // as in a test's "PASS: name"
		isSecret = isAssigned && !isLabel && wellknown.IsSecretVariable(name) &&
			(looksRandom(value) || strings.HasSuffix(name, "PASSWORD") && isMixed(value) && hasRandomRun(value, minValue))
	} else if isFlag || isAssigned {
		// In source code, a value without quotes is an identifier.
		isLiteral := isFlag || separator == "=" || strings.Contains(name, "-") || strings.IndexByte(`"'`, separator[len(separator)-1]) >= 0
		isSecret = isLiteral && len(value) >= 20 && strings.ContainsAny(value, "0123456789") && namesCredential(name, isFlag) && looksRandom(value)
	}
	if !isSecret || isOrdinary(value) || isExample(value) || describes(name, value) {
		return nil
	}
	return []Match{matchOf(name, text, start, end)}
}

// separatorAt returns the punctuation after a name, without a terminal's colours, and the offset of what follows.
func separatorAt(text string, at int) (separator string, end int) {
	const maxLength = 6
	for range maxLength {
		end = at + runLength(text[at:min(len(text), at+maxLength)], isSeparatorByte)
		if separator += text[at:end]; !strings.HasPrefix(text[end:], "\x1b[") {
			break
		}
		at = min(len(text), end+3+runLength(ahead(text, end+2), func(b byte) bool { return b == ';' || '0' <= b && b <= '9' }))
	}
	return separator, end
}

func isSeparatorByte(b byte) bool { return strings.IndexByte("=: \t\"'\\>", b) >= 0 }

func isMixed(value string) bool {
	return strings.ContainsFunc(value, unicode.IsUpper) && strings.ContainsFunc(value, unicode.IsLower) && strings.ContainsFunc(value, unicode.IsDigit)
}

// namesCredential is stricter than namesSecret. In an API's answer, most keys and tokens are ids and cursors.
func namesCredential(name string, isFlag bool) bool {
	joined := strings.Join(wellknown.Words(name), "")
	endings := "accesstoken refreshtoken authtoken apitoken sessiontoken securitytoken privatetoken bottoken " +
		"clientsecret apisecret appsecret apikey secretkey password"
	return isFlag && (joined == "token" || joined == "secret") ||
		slices.ContainsFunc(strings.Fields(endings), func(ending string) bool { return strings.HasSuffix(joined, ending) }) && !isPublic(name)
}

// describes reports a setting that is about a secret and is none: PASSWORD_HASHER=argon2id, the name of a key's
// file, the fingerprint of a GPG key.
func describes(name, value string) bool {
	words := wellknown.Words(name)
	if len(words) < 2 {
		return false
	}
	last := strings.TrimRight(words[len(words)-1], "0123456789")
	isIn := func(list string) bool { return wellknown.ListHas(list, last) }
	switch {
	case isIn("address arn sid fingerprint"):
		return true
	case isIn("key keys"):
		isFingerprint := slices.Contains(words, "gpg") && (len(value) == 16 || len(value) == 40) && strings.Trim(value, "0123456789ABCDEF") == ""
		return isFingerprint || containsAny(value, "_ed25519 _ecdsa id_rsa")
	case last == "" || namesSecret(last) || isIn("prod production live staging dev test local old new base value root admin"):
		return false
	}
	return runLength(value, isNameByte) == len(value) && !hasRandomRun(value, 10) && !looksRandom(value) && unicode.IsLetter(rune(value[len(value)-1]))
}
