//go:build linux

// Nocase runs a command for which a folder ignores case and Unicode form, as the usual disk of a Mac does.
//
//	nocase [-cached] FOLDER COMMAND...
//
// It mounts a pass-through FUSE file system over the folder, so start it as root in a mount namespace of its own.
// Names keep the spelling that they were made with. Only tests use it.
package main

import (
	"flag"
	"fmt"
	"log"
	"os"
	"os/exec"
	"time"

	"github.com/hanwen/go-fuse/v2/fuse"
	"github.com/hanwen/go-fuse/v2/fuse/nodefs"
	"github.com/hanwen/go-fuse/v2/fuse/pathfs"
)

func main() {
	cached := flag.Bool("cached", false, "let the kernel remember names, which is right only if the command changes none")
	if flag.Parse(); flag.NArg() < 2 {
		log.Fatal("usage: nocase [-cached] FOLDER COMMAND...")
	}
	status, err := run(flag.Arg(0), flag.Args()[1:], *cached)
	if err != nil {
		log.Fatal(err)
	}
	os.Exit(status)
}

func run(dir string, argv []string, cached bool) (status int, err error) {
	cwd, err := os.Getwd()
	if err != nil {
		return 0, err
	}
	// The descriptor still leads to the real folder once that is mounted over.
	covered, err := os.Open(dir)
	if err != nil {
		return 0, err
	}
	defer covered.Close()
	root := fmt.Sprintf("/proc/self/fd/%d/", covered.Fd())
	options := &nodefs.Options{}
	if cached {
		options = &nodefs.Options{EntryTimeout: time.Hour, AttrTimeout: time.Hour, NegativeTimeout: time.Hour}
	}
	nodes := pathfs.NewPathNodeFs(disk{pathfs.NewLoopbackFileSystem(root), root}, nil)
	mount := &fuse.MountOptions{DirectMountStrict: true, DisableXAttrs: true, DisableReadDirPlus: true}
	server, err := fuse.NewServer(nodefs.NewFileSystemConnector(nodes.Root(), options).RawFS(), dir, mount)
	if err != nil {
		return 0, fmt.Errorf("cannot mount: %w", err)
	}
	go server.Serve()
	if err := server.WaitMount(); err != nil {
		return 0, err
	}
	// env enters the folder, because this process cannot serve a request while it forks.
	cmd := exec.Command("env", append([]string{"-C", cwd}, argv...)...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = os.Stdin, os.Stdout, os.Stderr
	if err := cmd.Run(); cmd.ProcessState == nil {
		return 0, err
	}
	return cmd.ProcessState.ExitCode(), nil
}
