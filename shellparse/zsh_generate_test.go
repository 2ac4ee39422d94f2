package shellparse

import (
	"maps"
	"slices"
	"strings"
)

// zshGrammar is Bash's without what only Bash has, and with zsh's own forms.
func zshGrammar() grammar {
	g := maps.Clone(bashGrammar)
	onlyBash := []string{`${a^^}`, `shopt -s nullglob`, `<(<program>)`}
	for symbol, choices := range g {
		g[symbol] = slices.DeleteFunc(slices.Clone(choices), func(choice string) bool { return slices.Contains(onlyBash, choice) })
		for i, choice := range g[symbol] {
			g[symbol][i] = strings.ReplaceAll(choice, "xargs", "xargs -r") // a glob without a match leaves it no input
		}
	}
	for symbol, choices := range zshChoices {
		g[symbol] = append(g[symbol], choices...)
	}
	return g
}

var zshChoices = grammar{
	"line": {
		`<values>; <list>`, `<values>; <option>; <list>`, `<values>; ok <expansion>; ok <expansion>; ok <expansion>; ok "<expansion>"`,
		`<values>; <option>; ok <word>; ok <word>; ok p<expansion>q; ok <word>`, `<option>; ok <glob>; ok <glob>; ok <glob>`,
		`<values>; <setup>; <setup>; ok $list "$a" "${list[@]}" $b`, `setopt extendedglob; ok <extended>; ok <extended>`,
	},
	"values": {
		`a=<text>; c=<text>; list=(<text> <text> <text>)`, `a=<text>; list=(<text>); set -- <text> <text>`,
		`a=<text>; list=(); typeset -A map; map=(x <text> k <text>)`, `a=$(ok); c=<text>; list=(<text> $(no) <glob>)`,
		`a=<text>; no && a=<text>; c=<text>; list=(<text> <text>); ok || list+=(<text>)`,
	},
	"text": {
		`x`, `sub/c.txt`, `'two words'`, `''`, `'*.txt'`, `/x/y.tar.gz`, `a:b::c`, `' x  y '`, `Mixed.Case`, `$'l1\nl2'`, `link/`, `'~/x'`, `.rc`, `c`, `2`, `'a\tb'`,
	},
	"option": {
		`setopt extendedglob`, `setopt NULL_GLOB`, `setopt globdots`, `unsetopt nomatch`, `set -o shwordsplit`, `setopt ksharrays`, `setopt globsubst`,
		`setopt rcexpandparam`, `emulate sh`, `emulate ksh`, `emulate -R zsh`, `unsetopt multios`, `setopt nocaseglob`, `set -F`, `setopt markdirs`,
		`setopt magicequalsubst`, `setopt globstarshort`, `setopt kshglob`, `unsetopt equals`, `setopt no_bare_glob_qual`, `setopt ignorebraces`,
		`() { setopt localoptions shwordsplit }`, `() { setopt shwordsplit }`, `emulate sh -c 'h() { ok $c; }'; h`, `setopt numericglobsort`, `IFS=:`,
	},
	"command": {
		`for a (<words>) { <list> }`, `{ for b in <words>; <simple> }`, `for a b (<words>) { ok $a $b }`, "foreach a (<words>)\n<list>\nend",
		`repeat 2 { <list> }`, `{ repeat $#list <simple> }`, `if [[ -n $a ]] { <list> } else { <list> }`,
		`if (( $#list > 1 )) { <list> } elif [[ $a == <pattern> ]] { <list> }`, `{ if [[ $c != <pattern> ]] <simple> }`,
		`{ <list> } always { <list> }`, `() { { <setup>; return } always { <simple> $a } }`, `() { <simple> $1 $0 "$@" } <words>`,
		`{ function { local a=<word>; <simple> $a } <words> }`, `{ <simple> &! }`, `{ print -rl -- <words> | read a; ok "$a" }`,
		`{ echo <words> | read -A list; ok "$list[@]" }`, `{ print <words> | read; ok $REPLY }`, `case $a in (<pattern>) <list>;| <pattern>) <list>;; esac`,
		`zsh -c <quotedline>`, `zsh -o shwordsplit -c 'ok $1' - <word>`, `{ alias al='ok aliased'; eval 'al $a' }`, `{ noglob <simple> }`,
		`{ echo ok <text> >s1 >s2; . ./s1 }`, `{ echo 'ok piped' >made | sh }`, `{ echo ok one | sh <<<'ok two' }`, `{ <<<'ok null' >s1; sh s1 }`,
		`{ autoload zmv; zmv <rename> }`, `{ zmodload zsh/files; zf_rm -f b.t* sub/**/d }`, `{ autoload zargs; zargs -- <words> -- ok }`,
		`() { trap 'ok $PWD' EXIT; <cd> }`, `{ TRAPEXIT() { ok bye } }`,
	},
	"rename":  {`'(*).txt' '$1.md'`, `-W '*.txt' 'new_*'`, `-f '(a).txt' b.txt`, `'(**/)(c).txt' '$1${2:u}'`, `'n<->' '$f.old'`},
	"wrapper": {`noglob`, `nocorrect`, `-`, `=env`, `nocorrect noglob`, `builtin command`},
	"simple":  {`<program> =(<program> x)`, `<program> <(<program> x)`, `t==(ok in) <program>`},
	"program": {`=ok`},
	"test":    {`[[ $a == <pattern> ]]`, `[[ $c = ${~a} ]]`, `(( $+b ))`, `(( ${list[(I)x]} ))`, `[[ -n $list[2] ]]`},
	"cd":      {`cd sub 'two words'`, `chdir sub`, `cd -q sub`, `cd sub/*(/)`, `cd ~named`},
	"setup": {
		`list[2]=<word>`, `list[-1]=<word>`, `list[2,3]=(<words>)`, `list[1]=()`, `list+=<word>`, `list=<word>`, `shift list`, `set -A list <words>`,
		`typeset -U list`, `typeset -u a`, `integer b=1+2`, `argv=(<words>)`, `a=<expansion>`, `b="<expansion>"`, `list=(<expansion>)`, `print -v a <words>`,
		`hash -d named=$PWD/sub`, `a[1]=Z`, `local b`, `path=(sub $path)`, `<option>`, `a=~/x:~/y`, `read 'a?say' b <<<'one two three'`,
	},
	"word": {
		`<expansion>`, `<expansion>`, `<expansion>`, `<expansion>`, `"<expansion>"`, `"<expansion>"`, `p<expansion>q`, `"p<expansion>q"`,
		`<glob>`, `<glob>`, `<glob>`, `<expansion><expansion>`, `{1..$#list}`, `{a..c}`, `{08..10}`, `{x,}`, `{"$a",y}.z`, `=ok`, `$((010+2<<1))`,
		`HEAD^`, `x~1`, `'a\nb'`,
	},
	"expansion": {
		`$a`, `$list`, `$<name>[<subscript>]`, `${<name>[<subscript>]}`, `${<name><operator>}`, `${<name><operator>}`, `${list[<subscript>]<operator>}`,
		`${(<flags>)<name>}`, `${(<flags>)<name>}`, `${(<flags>)<name><operator>}`, `$<name><modifier>`, `${<name><modifier>}`, `${<name><modifier><modifier>}`,
		`${=<name>}`, `${~<name>}`, `${^<name>}`, `$=c`, `$~a`, `${#<name>}`, `$#list`, `${+<name>}`, `${${<name><operator>}<operator>}`,
		`${${(<flags>)<name>}[<subscript>]}`, `${(<flags>)${<name><modifier>}}`, `${(f)"$(print -l <text> <text>)"}`, `${$(echo <text> <text>)[<subscript>]}`,
		`$map[x]`, `${map[$a]}`, `${(k)map}`, `${(kv)map}`, `$@[2]`, `${@:2}`, `$1:t`, `${:-<text>}`, `${^list}.o`, `${list:|argv}`, `${list:^list}`,
	},
	"name":      {`a`, `a`, `c`, `list`, `list`, `b`, `nothing`},
	"subscript": {`1`, `2`, `-1`, `0`, `9`, `2,-1`, `1,2`, `-2,9`, `@`, `*`, `$#list`, `1+1`, `(r)x*`, `(i)x`},
	"flags": {
		`U`, `L`, `@`, `f`, `s.:.`, `s:/:`, `@s.:.`, `j:,:`, `F`, `o`, `O`, `Oa`, `u`, `q`, `qq`, `Q`, `z`, `P`, `M`, `C`, `e`, `ps:\n:`, `l:4::0:`, `s::`, `j:-:s:x:`,
	},
	"operator": {
		`:-d`, `:-<glob>`, `:-a b`, `-d`, `:+<text>`, `:=d`, `#<pattern>`, `##<pattern>`, `%<pattern>`, `%%<pattern>`, `:#<pattern>`, `/x/y`, `//[aeiou.]/_`, `/#?/^`,
		`/%t/$c`, `//\//-`, `/(a|c)*`, `:1`, `:1:2`, `: -2`, `:0:-1`, `:-$list`, `:-"$c"`,
	},
	"modifier": {`:h`, `:t`, `:r`, `:e`, `:a`, `:A`, `:P`, `:u`, `:l`, `:s/x/y/`, `:gs/t/&&/`, `:q`, `:h2`, `:t2`, `:c`},
	"pattern":  {`x*`, `*.*`, `*/`, `?`, `(x|c)`, `[a-m]*`, `*[[:space:]]`, `<->`, `$c`, `"*"*`, `.*`, `[^x]`},
	"glob": {
		`*.txt`, `**/*.txt`, `***/d`, `**/`, `*/`, `**.txt`, `(a|b).txt`, `n<1-5>`, `n<->`, `[^a]*.txt`, `.*`, `A*`, `sub/**/*`, `*/*`, `l*/../*`, `@(a|b).txt`,
		`*(<qualifiers>)`, `*(<qualifiers>)`, `**/*(<qualifiers>)`, `*.txt(<qualifiers>)`, `a.txt(<qualifiers>)`, `none*(N)`, `$d/*(<qualifiers>)`,
		`($a|b).txt`, `{a,list}.*(N)`, `<extended>`,
	},
	"extended": {
		`^*.txt`, `*.txt~a*`, `**/*~sub/*`, `(#i)A.TXT`, `n[0-9]##`, `n1#0`, `(*/)#d`, `*(#q.)`, `*.txt(#qN)(#q:r)`, `sub/^c*`, `(^a).txt`, `(#a1)c.txt`, `*~*.*(.)`,
	},
	"qualifiers": {
		`.`, `/`, `@`, `-.`, `-/`, `^/`, `N`, `D`, `.D`, `/,@`, `M`, `om[1]`, `[2,3]`, `On`, `.L+0`, `mh-1`, `U`, `F`, `:t`, `.:r:u`, `:A`, `P:-f:`, `Y1`, `*`,
		`e:'ok $REPLY':`, `e:'REPLY=x':`, `oe:'a=set':`, `+ok`, `u0.`,
	},
	"redirect": {
		`>! <file>`, `>>! <file>`, `>& <file>`, `>&! <file>`, `>>& <file>`, `> <file> > <file>`, `> *.txt`, `>{m1,m2}`, `>>| <file>`,
	},
}
