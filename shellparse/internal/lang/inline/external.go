package inline

import (
	"slices"
	"strings"
)

// eval scans code that the program's own text supplies. Downloaded or hidden code is only reported.
func (s *scanner) eval(code value) {
	switch code.origin {
	case fromNetwork:
		s.add(Call{Role: "eval-download", Value: unknown})
	case fromHiddenInput:
		s.add(Call{Role: "eval-unknown", Value: unknown})
	default:
		for _, text := range code.texts {
			if s.depth > maxDepth || !s.spend(8*len(text)) {
				s.add(Call{Role: "eval-unknown", Value: unknown})
				return
			}
			s.block(tokenize(s.language, text))
		}
	}
}

// shell records a shell command line, and returns its output.
func (s *scanner) shell(line value) value {
	if line.origin != fromSource && line.first() == unknown {
		s.eval(line)
	} else {
		s.emit("shell", line)
	}
	if strings.HasPrefix(line.first(), "curl ") || strings.HasPrefix(line.first(), "wget ") {
		return value{origin: fromNetwork}
	}
	return value{}
}

// process records the start of a program. The action says how the arguments give the command:
//   - "shell": a command line.
//   - "run": a command line, or a list of words.
//   - "spawn": a program and a list of arguments.
//   - "words": a command line, or one argument for each word.
//   - "exec-vector": a program, then an argv that includes argv[0].
func (s *scanner) process(action string, args []value) value {
	if dir, found := option(args, "cwd chdir"); found && dir.name != "None" {
		defer s.emit("dir", literal(s.workingDir()))
		s.emit("dir", literal(dir.first()))
	}
	defer s.passEnvironment(len(s.calls), args)
	command := argument(args, 0, "args cmd command")
	if inner, found := option(command.items, "cmd"); found {
		command = inner
	}
	words := []value{command}
	switch rest, named := option(args, "args"); {
	case command.kind == listKind && action != "words":
	case action == "spawn" && named:
		words = append(words, rest)
	case action == "spawn" && at(args, 1).kind == listKind && at(args[1].items, 0).key == "":
		words = append(words, args[1])
	case action == "exec-vector":
		if vector := s.flatten(args).items; len(vector) > 2 {
			words = append(words, vector[2:]...)
		}
	case action == "words":
		words = slices.DeleteFunc(positional(args), func(v value) bool { return at(v.items, 0).key != "" })
	}
	words = s.flatten(words).items
	if len(words) <= 1 && command.kind != listKind || enabled(args, "shell") {
		return s.shell(s.joinWith(words, literal(" ")))
	}
	variants := 1
	for _, word := range words {
		variants = max(variants, len(word.texts))
	}
	for i := 0; i < variants && len(words) > 0 && (i == 0 || s.budget > 0); i++ {
		var argv []string
		for _, word := range words {
			text := word.plain(word.candidates()[i%len(word.candidates())])
			if !word.glob && word.name == "sys.executable" {
				text = "python3"
			}
			argv = append(argv, text)
		}
		s.add(Call{Role: "command", Argv: argv})
	}
	if oneOf(at(words, 0).first(), "curl wget") {
		return value{origin: fromNetwork}
	}
	return value{}
}

// request records an HTTP request, and returns its response.
func (s *scanner) request(action string, args []value) value {
	verb, _ := option(args, "method")
	if action == "method-url" {
		verb, args = argument(args, 0, "method"), args[min(1, len(args)):]
	}
	address := argument(args, 0, "url")
	if inner, found := option(address.items, "url hostname host"); found {
		address = inner
	}
	_, hasBody := option(args, "data body json files content")
	role := "url"
	switch method := strings.ToUpper(verb.first()); {
	case action == "delete-url" || method == "DELETE":
		role = "delete-url"
	case action == "send-url" || hasBody || oneOf(method, "POST PUT PATCH"),
		action == "request" && s.language == python && len(positional(args)) > 1:
		role = "send-url"
	}
	if role != "url" || address.origin != fromNetwork || len(address.texts) == 0 {
		s.emit(role, address)
	}
	if role == "send-url" && slices.Contains(derived(args...).envTaint, "*") {
		s.add(Call{Role: "print-env", Value: "*"})
	}
	if action == "save-url" && len(args) > 1 {
		s.emit("write", args[1])
	}
	result := value{origin: fromNetwork}
	if action == "request" { // a request object may be handed to urlopen
		result.texts = address.texts
	}
	return result
}
