package network

import (
	"cmp"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/progent-guard/guard/internal/wellknown"
	"github.com/progent-guard/guard/shellparse/internal/address"
	"github.com/progent-guard/guard/shellparse/internal/effect"
	"github.com/progent-guard/guard/shellparse/internal/invoke"
	"github.com/progent-guard/guard/shellparse/internal/match"
	"github.com/progent-guard/guard/shellparse/internal/process"
	"github.com/progent-guard/guard/shellparse/internal/programs"
	"github.com/progent-guard/guard/shellparse/internal/value"
)

func runCurl(c *invoke.Call) {
	urls := append(c.Args.Texts(), c.Args.Values("--url")...)
	for _, flag := range c.Args.Flags {
		// In these two, an @ names no file.
		if flag.Is("--data-raw", "--form-string") {
			c.Send(flag.Text)
		}
	}
	for _, header := range c.Args.Values("--header") {
		if file, fromFile := strings.CutPrefix(header, "@"); fromFile {
			c.Apply(programs.Send, file)
		}
	}
	checkRequest(c, c.Args.Value("--request"), urls)
	outputs := c.Args.Values("--output")
	if c.Args.Has("--remote-name", "--remote-name-all") {
		for _, url := range urls {
			outputs = append(outputs, remoteName(c, url))
		}
	}
	role := programs.Write
	if c.Args.Has("--no-clobber") {
		role = programs.Create
	}
	if dir := c.Args.Value("--output-dir"); dir != "" {
		c = c.In(c.Proc.InDir(dir))
	}
	c.Apply(role, outputs...)
}

func runWget(c *invoke.Call) {
	checkRequest(c, c.Args.Value("--method"), c.Args.Texts())
	dir := cmp.Or(c.Args.Value("--directory-prefix"), ".")
	switch {
	case c.Args.Has("--spider"):
	case c.Args.Has("--output-document"):
		c.Apply(programs.Write, c.Args.Value("--output-document"))
	case c.Args.Has("--recursive", "--mirror", "--page-requisites", "--input-file"):
		c.Filled(c.Proc.Touch(process.WriteInto.Keeping(true), dir)...)
	default:
		for _, url := range c.Args.Texts() {
			name := dir + "/" + cmp.Or(remoteName(c, url), "index.html")
			path, ok := c.Proc.Local(name, true)
			if ok && c.Files.Exists(path) && !c.Files.MayBeGone(path) && !c.Args.Has("--timestamping", "--continue") {
				name += ".1" // wget keeps the file that is there
			}
			c.Apply(programs.Write, name)
		}
	}
}

// runWebRequest is for PowerShell's Invoke-WebRequest and Invoke-RestMethod.
func runWebRequest(c *invoke.Call) {
	for _, body := range slices.Concat(c.Args.Values("-Body"), c.Args.Values("-Form")) {
		c.Send(body)
	}
	checkRequest(c, cmp.Or(c.Args.Value("-CustomMethod"), c.Args.Value("-Method")), c.Args.Values("-Uri"))
}

// runHTTPie reads [METHOD] URL ITEM…, where a URL that starts with a colon is on this machine.
func runHTTPie(c *invoke.Call) {
	method, operands := "", c.Args.Texts()
	if len(operands) > 1 && match.Any("get|post|put|patch|delete|head|options", operands[0]) {
		method, operands = operands[0], operands[1:]
	}
	if len(operands) == 0 {
		return
	}
	url := operands[0]
	if strings.HasPrefix(url, ":") && !strings.HasPrefix(url, "://") {
		url = "localhost" + url
	}
	c.Apply(programs.URL, url)
	for _, item := range operands[1:] {
		at := strings.IndexAny(item, ":=@")
		if isHeader := at >= 0 && item[at] == ':' && !strings.HasPrefix(item[at:], ":="); !isHeader {
			c.Apply(programs.Data, item)
		}
	}
	checkRequest(c, method, []string{url})
}

// remoteName returns the name under which a download is saved: the last element of the URL's path.
func remoteName(c *invoke.Call, url string) string {
	return c.Values.Map(c.Values.Alternatives(url), func(url string) string {
		if end := strings.IndexAny(url, "?#"); end >= 0 {
			url = url[:end]
		}
		if _, rest, ok := strings.Cut(url, "://"); ok {
			url = rest
		}
		name := url[strings.LastIndex(url, "/")+1:]
		if name == url && value.Known(name) {
			name = ""
		}
		return value.ReplaceUnknown(name, func(part string) string { return c.Proc.Unknown(value.Name, part) })
	})
}

// checkRequest records an HTTP request that destroys something on another machine, by its method or by what it sends.
func checkRequest(c *invoke.Call, method string, urls []string) {
	if urls = slices.DeleteFunc(slices.Clone(urls), func(url string) bool { return checkForgeURL(c, method, url) }); len(urls) == 0 {
		return
	}
	isDelete := func(method string) bool { return strings.EqualFold(method, "DELETE") }
	deletes := func(sent string) bool {
		// A file that is sent may be source code which only holds a mutation.
		isArgument := slices.ContainsFunc(c.Words, func(w process.Word) bool { return strings.HasSuffix(w.Text, sent) })
		return slices.ContainsFunc(c.Values.Alternatives(sent), func(body string) bool {
			return deletesByMutation(body) && (isArgument || match.Any("{*|[*|query=*|mutation*", strings.TrimSpace(body)))
		})
	}
	var how string
	switch {
	case slices.ContainsFunc(c.Values.Alternatives(method), isDelete):
		how = "sends DELETE to "
	case slices.ContainsFunc(c.Sent(), deletes):
		how = "sends a GraphQL mutation that deletes to "
	default:
		return
	}
	for _, url := range c.Values.Each(urls...) {
		if host := address.Host(url); !wellknown.IsLoopback(host) {
			c.Does(effect.DestroyCloud, how+host)
		}
	}
}

// deletesByMutation reports whether a body holds a GraphQL mutation with a field that deletes:
// one at the top, or one at any depth that has arguments.
func deletesByMutation(body string) bool {
	if !strings.Contains(body, "mutation") {
		return false
	}
	if decoded, err := url.QueryUnescape(body); err == nil {
		body = decoded
	}
	body = strings.NewReplacer(`\n`, " ", `\r`, " ", `\t`, " ").Replace(body) // as JSON escapes them
	deletingCall := regexp.MustCompile(`(?i)(delete|destroy)\w*\s*\(`)
	starts := regexp.MustCompile(`\bmutation\b(\([^)]*\)|[^{"])*\{`).FindAllStringIndex(body, -1)
	return slices.ContainsFunc(starts, func(at []int) bool {
		selection := body[at[1]:]
		return deletingCall.MatchString(selection) || match.Any("*delete*|*destroy*", topFields(selection))
	})
}

// topFields returns a selection set, from after its opening brace, without the arguments and selections of its fields.
func topFields(selection string) string {
	var fields strings.Builder
	depth := 0
	for _, c := range selection {
		switch {
		case c == '{' || c == '(':
			depth++
		case depth == 0 && c == '}':
			return fields.String()
		case c == '}' || c == ')':
			depth--
		case depth == 0:
			fields.WriteRune(c)
		}
	}
	return fields.String()
}
