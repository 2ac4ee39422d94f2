package invoke

import (
	"cmp"
	"strings"

	"github.com/progent-guard/guard/shellparse/internal/address"
	"github.com/progent-guard/guard/shellparse/internal/effect"
	"github.com/progent-guard/guard/shellparse/internal/programs"
	"github.com/progent-guard/guard/shellparse/internal/value"
)

// Send records that the program's connections carry data out, and discloses any secret in the given part of it.
func (c *Call) Send(data string) {
	c.run.sends, c.run.sent = true, append(c.run.sent, data)
	c.Proc.Disclose(data)
}

// Sent returns the data that the program has sent.
func (c *Call) Sent() []string { return c.run.sent }

// Upload records a connection that carries data out, and brings nothing back.
func (c *Call) Upload(host string) {
	connect(c, host, false)
	c.run.sends = true
}

// Connected reports whether the program has connected to a host.
func (c *Call) Connected() bool { return len(c.run.connects) > 0 }

func connect(c *Call, to string, downloads bool) {
	for _, to := range c.Values.Alternatives(to) {
		if scheme, path, _ := strings.Cut(to, ":"); strings.EqualFold(scheme, "file") {
			c.Apply(programs.Read, "/"+strings.TrimLeft(strings.TrimPrefix(path, "//localhost"), "/"))
			continue
		}
		// A credential before the host signs in there. One in the query is carried away.
		if _, query, ok := strings.Cut(to, "?"); ok {
			c.Proc.Disclose(query)
		}
		c.run.downloads = c.run.downloads || downloads
		c.run.connects = append(c.run.connects, c.Proc.Emit(effect.Effect{Kind: effect.Connect, Host: address.Host(to)}))
	}
}

// mayConnect lets the rules on hosts see an argument that is a URL. What the program does with it is a guess.
func mayConnect(c *Call, text string) {
	scheme, rest, isURL := strings.Cut(text, "://")
	if isURL && scheme != "file" && !strings.ContainsAny(scheme, " /\n") && rest != "" && rest[0] != '/' {
		c.Proc.Emit(effect.Effect{Kind: effect.Connect, Host: address.Host(text), Guessed: true})
	}
}

// sendData handles a value that is sent as it is, or names a file as in @file, name=@file and name=<file.
func sendData(c *Call, data string) {
	c.Send(data)
	at := strings.IndexAny(data, "@<")
	if at < 0 || strings.ContainsAny(data[:at], " {\"&") || strings.Contains(strings.TrimSuffix(data[:at], "="), "=") {
		return
	}
	file, _, _ := strings.Cut(data[at+1:], ";")
	c.Apply(programs.Send, strings.Trim(file, `"`))
}

// connectRegistry records the host in an image's name. An image that is only run may be here already.
func connectRegistry(c *Call, role programs.Role, image string) {
	for _, image := range c.Values.Alternatives(image) {
		var host string
		first, _, nested := strings.Cut(strings.TrimPrefix(image, "docker://"), "/")
		name, _, _ := strings.Cut(first, ":")
		if !value.Known(name) || nested && (strings.ContainsAny(first, ".:") || first == "localhost") {
			host = address.Host(first)
		}
		if role != programs.Image {
			c.Proc.Emit(effect.Effect{Kind: effect.Connect, Host: cmp.Or(host, "docker.io"), Sends: role == programs.Push})
		} else if host != "" && host != effect.Unknown {
			c.Proc.Emit(effect.Effect{Kind: effect.Connect, Host: host, Guessed: true})
		}
	}
}
