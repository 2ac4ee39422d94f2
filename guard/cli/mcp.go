package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"strings"
	"syscall"

	"github.com/urfave/cli/v2"

	"github.com/progent-guard/guard/guard"
	"github.com/progent-guard/guard/guard/internal/launch"
	"github.com/progent-guard/guard/guard/internal/mcp"
	"github.com/progent-guard/guard/guard/internal/task"
)

func (a *app) proxy(c *cli.Context) error {
	server, err := a.namedServer(c, c.Args().Slice())
	if err != nil {
		return err
	}
	if c.IsSet("project") {
		if server.Dir, err = a.enterProject(c.String("project")); err != nil {
			return err
		}
	}
	here, err := a.inv.Here()
	if err != nil {
		return err
	}
	stack, err := here.Policies()
	if err != nil {
		return err
	}
	name := c.String("name")
	if strings.Contains(name, "/") {
		return errors.New("a server's --name has no slash")
	}
	if rule := stack.ServerRule(); name == "" && rule != "" {
		return fmt.Errorf("rule %s is about the tools of a named server: say with --name which server this is", rule)
	}
	engine, err := a.inv.Engine(guard.Options{Via: "mcp"})
	if err != nil {
		return err
	}
	proxy := mcp.Proxy{Engine: engine, Server: server, Name: name, Dir: here.Dir, Home: here.Workspace.Home}
	proxy.Hidden = func() func(string) bool {
		now, _ := a.inv.Here()     // a new loader sees changes of policy
		stack, _ := now.Policies() // a broken policy hides nothing, and each call says why it is denied
		return stack.RefusesTool
	}

	flush, err := task.FollowProxy(a.inv, &proxy, c.String("task"))
	if err != nil {
		return err
	}
	defer flush()
	ctx, stop := signal.NotifyContext(c.Context, syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP)
	defer stop()
	context.AfterFunc(ctx, stop) // a second signal ends guard at once
	// Catch SIGPIPE, so that guard can still stop the server after the client has gone.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	err = proxy.Run(ctx, a.stdin, a.stdout)
	if ctx.Err() != nil {
		return nil
	}
	return a.serverStatus(err)
}

// enterProject makes a folder the working directory. Clients start servers without a shell, so it expands ~ itself.
func (a *app) enterProject(name string) (dir string, err error) {
	if name == "" {
		return "", errors.New("--project needs a folder")
	}
	if name == "~" || strings.HasPrefix(name, "~/") {
		name = a.inv.Getenv("HOME") + name[1:]
	}
	if dir, err = a.inv.Abs(name); err != nil {
		return "", err
	}
	if info, err := os.Stat(dir); err != nil || !info.IsDir() {
		return "", fmt.Errorf("--project: %s is not a folder", dir)
	}
	a.inv.Getwd = func() (string, error) { return dir, nil }
	return dir, nil
}

// namedServer returns the server that argv or the flags name.
func (a *app) namedServer(c *cli.Context, argv []string) (mcp.Server, error) {
	server := mcp.Server{Argv: argv, URL: c.String("url"), Headers: c.StringSlice("header"), Stderr: a.stderr}
	if variable := c.String("token-env"); variable != "" {
		if a.inv.Getenv(variable) == "" {
			return server, fmt.Errorf("--token-env names %s, which is not set", variable)
		}
		server.Headers = append(server.Headers, "Authorization: Bearer "+a.inv.Getenv(variable))
	}
	if server.URL == "" && len(server.Headers) > 0 {
		return server, errors.New("--header and --token-env go with --url")
	}
	return server, nil
}

// serverStatus turns the server's exit status into guard's.
func (a *app) serverStatus(err error) error {
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		return exitStatus(launch.Status{WaitStatus: exit.Sys().(syscall.WaitStatus)}.Code())
	}
	if errors.Is(err, launch.ErrNotFound) {
		a.warn("%v", err)
		return exitNotFound
	}
	return err
}
