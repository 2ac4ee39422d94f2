package powershell

import (
	"encoding/base64"
	"encoding/binary"
	"strings"

	"github.com/progent-guard/guard/shellparse/internal/match"
	"github.com/progent-guard/guard/shellparse/internal/process"
	"github.com/progent-guard/guard/shellparse/internal/script"
	"github.com/progent-guard/guard/shellparse/internal/value"
)

// options are those of pwsh and powershell.exe. A colon ends the part that must be typed, and "=" marks a value.
const options = "c:ommand commandwithargs cwa f:ile e:ncodedcommand= ec= encodeda:rguments= ea= ex:ecutionpolicy= ep= " +
	"wo:rkingdirectory= wd= w:indowstyle= i:nteractive inp:utformat= if= o:utputformat= of= configurationf:ile= config:urationname= " +
	"cus:tompipename= settings:file= psc:onsolefile= v:ersion h:elp ? l:ogin noe:xit nol:ogo nop:rofile noprofileloadtime " +
	"noni:nteractive sta mta"

// option returns the whole name of an option, with its "=". It returns "" for any other word.
func option(word string) string {
	typed := strings.ToLower(strings.TrimLeft(word, "-/–—―"))
	for known := range strings.FieldsSeq(options) {
		least, rest, _ := strings.Cut(strings.TrimSuffix(known, "="), ":")
		if len(typed) < len(word) && strings.HasPrefix(typed, least) && strings.HasPrefix(least+rest, typed) {
			return strings.Replace(known, ":", "", 1)
		}
	}
	return ""
}

// Main implements [process.Shell]. The code comes from an option, from a file or from the standard input.
func (in *Interpreter) Main(p process.Process, words []process.Word) string {
	e, name := hostEdition(p), p.Paths.Base(words[0].Text)
	isLegacy := match.Any("*powershell*", name)
	e.windows, e.legacy = e.windows || isLegacy || match.Any("*.exe", name), value.Decide(true, isLegacy)
	p.InLine = false
	args := words[1:]
	for ; len(args) > 0; args = args[1:] {
		switch known, rest := option(args[0].Text), args[1:]; {
		case known == "command":
			return in.runWords(p, e, rest)
		case known == "file":
			return in.runFile(p, e, rest)
		case known == "version" && isLegacy && len(rest) > 0:
			args = rest
		case known == "version", known == "help", known == "?":
			return p.Unknown(value.Any)
		case len(rest) > 0 && (known == "commandwithargs" || known == "cwa"):
			return in.run(p, e, process.Code{Text: rest[0].Text, Args: rest[1:]})
		case len(rest) > 0 && (known == "encodedcommand=" || known == "ec="):
			return in.run(p, e, process.Code{Text: decodeCommand(p, rest[0].Text)})
		case len(rest) > 0 && strings.HasSuffix(known, "="):
			if args = rest; known == "workingdirectory=" || known == "wd=" {
				p = p.InDir(process.WindowsName(p, p.ExpandHome(rest[0].Text)))
			}
		case known != "":
		case isLegacy:
			return in.runWords(p, e, args)
		case len(args[0].Text) > 1 && args[0].Text[0] == '-':
			p.UnknownCode("starts PowerShell with an option that is not known", args[0].Text)
		default:
			return in.runFile(p, e, args)
		}
	}
	return in.runInput(p, e)
}

func (in *Interpreter) runWords(p process.Process, e edition, words []process.Word) string {
	if len(words) == 1 && words[0].Text == "-" {
		return in.runInput(p, e)
	}
	return in.run(p, e, process.Code{Text: strings.Join(process.Texts(words), " ")})
}

func (in *Interpreter) runFile(p process.Process, e edition, words []process.Word) string {
	if len(words) == 0 || words[0].Text == "-" {
		return in.runInput(p, e)
	}
	return script.RunWith(p, process.WindowsName(p, words[0].Text), words[1:], func(p process.Process, code process.Code) string {
		return in.run(p, e, code)
	})
}

func (in *Interpreter) runInput(p process.Process, e edition) string {
	if p.Stdin.Inherited {
		p.UnknownCode("starts a shell that runs whatever it is sent", "")
		return p.Unknown(value.Any)
	}
	p, code := p.WithInputAsCode()
	return in.run(p, e, process.Code{Text: code})
}

// decodeCommand reads the Base64 of UTF-16 code.
func decodeCommand(p process.Process, encoded string) string {
	return p.Values.Map(p.Values.Alternatives(encoded), func(encoded string) string {
		data, err := base64.StdEncoding.DecodeString(strings.Join(strings.Fields(encoded), ""))
		if err != nil {
			return p.Unknown(value.Any, encoded)
		}
		return fromUTF16(data, binary.LittleEndian)
	})
}

// wordArguments reads a script's arguments from a command line, where all are strings but for parameters.
func wordArguments(words []process.Word) []argument {
	args := make([]argument, len(words))
	for i, w := range words {
		name, given, valued := strings.Cut(w.Text, ":")
		switch {
		case len(name) < 2 || name[0] != '-' || name[1] >= '0' && name[1] <= '9' || strings.Contains(name, " "):
			args[i] = argument{value: str(w.Text), valued: true, unknown: w.Splits}
		case match.Any("$true|$false|true|false", given):
			args[i] = argument{name: name[1:], value: boolOf(match.Any("*true", given)), valued: true}
		default:
			args[i] = argument{name: strings.TrimLeft(name, "-"), value: str(given), valued: valued}
		}
	}
	return args
}
