package policy

import (
	"slices"
	"strings"
)

// otherNames maps a key to what other tools call it.
const otherNames = `match:pattern,patterns,glob,globs,path,paths,file,files,command,commands,cmd,program,host,hosts,domain,domains,url,tool,tools
	decision:action,effect,verdict,policy,permission,level,severity,result
	reason:message,description,comment,why,msg
	except:exclude,excludes,ignore,unless
	id:name
	dir:cwd,directory,folder
	with:replace,replacement,substitute,instead
	flags:options,opts
	args:arguments,operands
	access:operations,ops,mode
	env:environment,vars,variables
	target:context,profile,namespace,cluster,workspace
	when:args,arguments,params,conditions
	extends:include,includes,import,imports
	observe:dry_run,audit,warn,log_only
	default:default_decision,fallback
	network:host,hosts,domain,domains
	path:file,files
	command:cmd,bash,shell
	tool:mcp`

// hintFor explains an unknown key that is no misspelling of a known one, or returns "".
func hintFor(key string, known []string) string {
	inRule := slices.Contains(known, "match")
	switch key {
	case "version", "default", "extends", "enable", "unattended", "sandbox", "approve_reads", "no_waiver", "forbid_disable":
		if inRule {
			return "it is a key of the file, so put it above the first rule"
		}
	case "env", "flags", "dir", "direct", "with":
		if inRule {
			return "only a [[command]] rule has it"
		}
	case "access", "except":
		return "only a [[path]] rule has it"
	case "when", "judge":
		return "only a [[tool]] rule has it"
	case "target":
		return "only a [[command]] or [[tool]] rule has it"
	case "rule", "rules", "allow", "ask", "deny":
		return "a rule stands under [[command]], [[path]], [[network]] or [[tool]], with match and decision"
	}
	for line := range strings.FieldsSeq(otherNames) {
		if own, others, _ := strings.Cut(line, ":"); slices.Contains(known, own) && slices.Contains(strings.Split(others, ","), key) {
			return `the key for that is "` + own + `"`
		}
	}
	return ""
}
