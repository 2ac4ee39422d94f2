package inline

import (
	"path"
	"strconv"
	"strings"
)

// method evaluates a method call on a value that is not a known module.
func (s *scanner) method(receiver value, name string, args []value) value {
	withReceiver := append([]value{receiver}, args...)
	withReceiver[0].key = ""
	if action := s.known["#"+name]; action != "" && receiver.kind == pathKind {
		return s.pathMethod(action, withReceiver)
	}
	switch action := s.known["."+name]; action {
	case "":
	case "each":
		if callback := at(args, 0); callback.kind == nameKind {
			s.call(callback.name, []value{receiver.element()})
			if verb := s.known["#"+callback.name]; verb != "" && s.language == ruby {
				s.pathMethod(verb, []value{receiver.element()})
			}
		} else if callback.kind == functionKind {
			s.enter(callback.function, []value{receiver.element()})
		} else if name == "map" {
			return listOf(callback)
		}
		return receiver
	case "then":
		if callback := at(args, 0); callback.kind == nameKind {
			return s.call(callback.name, []value{derived(receiver)})
		}
	case "get":
		if receiver.kind == environKind {
			return s.compute("getenv", at(args, 0), args)
		}
		return value{origin: receiver.origin}
	case "entries":
		return listOf(listOf(value{}, derived(receiver)))
	case "append":
		// Update the variable that holds the list.
		if list := receiver.name; receiver.kind == listKind && list != "" {
			grown := s.flatten(withReceiver)
			grown.name = list
			s.vars[list] = grown
		}
		return value{}
	case "join-text":
		if receiver.kind == listKind {
			return s.joinWith(receiver.items, at(append(args, literal("")), 0))
		}
		if at(args, 0).kind == listKind {
			return s.joinWith(args[0].items, receiver)
		}
	case "format":
		return s.format(receiver, args, "{")
	case "slice":
		n, err := strconv.Atoi(at(args, 0).first())
		if err == nil && n >= 0 && len(args) == 1 && receiver.kind == listKind {
			return listOf(receiver.items[min(n, len(receiver.items)):]...)
		}
		return value{origin: receiver.origin}
	case "sql":
		return s.perform(action, args)
	default:
		if verb, onArguments := strings.CutPrefix(action, "call:"); onArguments {
			return s.perform(verb, args)
		}
		return s.perform(action, withReceiver)
	}
	return derived(withReceiver...)
}

func (s *scanner) pathMethod(action string, args []value) value {
	switch action {
	case "path-glob":
		return globMatches(s.joinPath([]value{args[0], at(args, 1)}, false).as(pathKind))
	case "path-rglob":
		return globMatches(s.joinPath([]value{args[0], literal("**"), at(args, 1)}, false).as(pathKind))
	case "link-from":
		s.transfer("link", at(args, 1), args[0])
		return value{}
	case "sibling":
		return s.joinPath([]value{s.transform(args[0], parent), at(args, 1)}, false).as(pathKind)
	case "suffix":
		stem := s.transform(args[0], func(name string) string { return strings.TrimSuffix(name, path.Ext(name)) })
		return s.concat(stem, at(args, 1)).as(pathKind)
	}
	return s.perform(action, args)
}
