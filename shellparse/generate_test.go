package shellparse

import (
	"math/rand/v2"
	"regexp"
	"strings"
)

// A grammar maps a symbol to what it may become. The first choice of each leads to the shortest
// text. Paths never climb more than one level, and the only programs are stand-ins and wrappers.
type grammar map[string][]string

var bashGrammar = grammar{
	"line": {
		`<list>`, `<setup>; <list>`, `<setup>; <setup>; <list>`, "<setup>\n<list>\n<list>",
	},
	"list": {
		`<command>`, `<command>`, `<command>; <list>`, `<command> && <list>`, `<command> || <list>`,
		`<simple> | <command>`, `! <command>`, `<setup>; <list>`, `<setup> && <list>`, `<cd>; <list>`, `<cd> && <list>`,
	},
	"command": {
		`<simple>`, `<simple>`, `<simple>`, `<simple> <redirect>`, `<redirect> <simple>`,
		`( <list> )`, `{ <list>; }`, `{ <list>; } <redirect>`, `( <cd>; <list> )`,
		`if <test>; then <list>; fi`, `if <test>; then <list>; else <list>; fi`,
		`for a in <words>; do <list>; done`, `for b in <words>; do <test> && continue; <list>; done`,
		`for ((n=0; n<2; n++)); do <simple> $n; done`, `while <test>; do <list>; break; done`,
		`case <word> in x*) <list>;; *.txt|'') <list>;& *) <list>;; esac`,
		`{ printf '%s\n' <words> | while read -r a b; do <simple>; done; }`,
		`{ while read a; do <simple>; done <list.txt; }`,
		`{ f() { <simple> "$@"; <setup>; }; f <words>; }`, `{ g() { local a=<word>; <simple> $1; return; ok no; }; g <words>; }`,
		`( trap '<plain>' EXIT; <list> )`, `( set -e; <list> )`,
		`eval <quotedline>`, `sh -c <quotedline>`, `bash -c '<plain> "$0" "$@"' <words>`,
		`{ echo <quotedline> | sh; }`, "{ bash <<'END'\n<plain>\nEND\n}", "{ sh <<END\n<plain> \\$a $c\nEND\n}",
		`{ echo <words> | xargs <program>; }`, `{ printf '%s\n' <words> | xargs -I{} <program> pre{}; }`,
		`{ printf '%s\0' <words> | xargs -0 -n1 <program>; }`, `( exec <program> <words> )`,
		`h() { <simple>; } && <simple>`, `{ ok() { :; }; bash -c '<plain>'; unset -f ok; }`,
	},
	"simple": {
		`<program>`, `<program> <words>`, `<program> <words>`, `<program> <words>`, `<wrapper> <program> <words>`,
		`a=<word> <program> <words>`, `$run <words>`,
	},
	"plain":      {`ok plain`, `ok $a`, `ok "$c" *.txt`, `no ${b:-unset} >made`, `cd sub; ok in`},
	"quotedline": {`'<plain>'`, `"ok $a"`, `"ok '$c'"`, `"cd $d && ok"`},
	"program":    {`ok`, `ok`, `no`, `"ok"`, `o\k`, `${run:-no}`},
	"wrapper":    {`env`, `env a=1`, `env -u b`, `env -C sub`, `timeout 9`, `timeout -s KILL 9`, `nice -n 1`, `command`, `env nice`},
	"test": {
		`ok`, `no`, `true`, `false`, `[ -f <file> ]`, `[ -d <word> ]`, `[ -n "$a" ]`, `[ "$a" = x ]`, `[[ $c == *" "* ]]`, `[[ -z $b ]]`,
		`(( ${#a} > 1 ))`, `<cd>`,
	},
	"cd": {
		`cd sub`, `cd missing`, `cd "$d"`, `cd link`, `cd ~/project`, `cd "$PWD"`, `cd -`, `cd 'two words'`, `pushd sub`, `popd`, `cd -P link`,
	},
	"setup": {
		`a=x`, `a=<word>`, `b=<word>`, `c="two words"`, `c=<word>`, `export a=<word>`, `export c`, `a+=<word>`, `unset a`, `d=sub`, `d=missing`,
		`list=(<words>)`, `list+=(<word>)`, `list[1]=<word>`, `set -- <words>`, `shift`, `run=no`, `run="ok first"`, `IFS=.`, `IFS=' .'; c='.x . y..'`,
		`read -r a b <<<"one two three"`, `printf -v a '%s-' <words>`, `declare b=<word>`, `: ${b:=set}`, `shopt -s nullglob`, `set -f`,
	},
	"words": {`<word>`, `<word>`, `<word> <words>`},
	"word": {
		`x`, `y.txt`, `-n`, `'a b'`, `"$a"`, `$a`, `$b`, `$c`, `"$c"`, `pre$a`, `"${a}post"`, `e\ f`, `""`, `$'t\x41'`,
		`${a:-<word>}`, `"${b:-other}"`, `${b:+<word>}`, `${c%% *}`, `${a#x}`, `${c/o/0}`, `${#a}`, `${a:1}`, `${a^^}`,
		`"${list[@]}"`, `${list[0]}`, `"${list[*]}"`, `${#list[@]}`, `"$@"`, `$*`, `$1`, `$#`,
		`{p,q}`, `n{1..3}`, `*.txt`, `sub/*`, `"*".txt`, `?.t[xy]t`, `*.none`, `~`, `~/x`, `k=~/x`, `~+`, `"$PWD"`,
		`$((1+2))`, `$(echo <words>)`, `"$(echo <words>)"`, "`echo x y`", `$(<simple>)`, `"$(pwd)"`, `$(cd sub && pwd)`, `<(<program>)`,
	},
	"redirect": {
		`>made`, `> <file>`, `>> <file>`, `2> <file>`, `&> <file>`, `>| <file>`, `3> <file>`, `<> <file>`, `< <file>`, `>&2`, `<<< <word>`, `>/dev/null`,
	},
	"file": {`a.txt`, `new`, `sub/c.txt`, `link/new`, `"$d/new"`, `~/new`, `"out$#"`, `b.t*`, `'two words/new'`, `alias.txt`, `"n_${a//\//}"`},
}

var symbol = regexp.MustCompile(`<[a-z]+>`)

// generate expands a text's symbols, more and more briefly as they nest.
func (g grammar) generate(random *rand.Rand, text string, depth int) string {
	return symbol.ReplaceAllStringFunc(text, func(name string) string {
		choices := g[strings.Trim(name, "<>")]
		if depth > 5+random.IntN(5) {
			choices = choices[:1]
		}
		return g.generate(random, choices[random.IntN(len(choices))], depth+1)
	})
}
