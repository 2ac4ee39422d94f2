// Package network handles HTTP clients, remote copies and other programs that talk to a host.
package network

import "github.com/progent-guard/guard/shellparse/internal/invoke"

// Handlers lists the package's handlers.
var Handlers = []invoke.Named{
	{Name: "curl", Handle: runCurl},
	{Name: "download", Handle: runDownload},
	{Name: "file-transfer", Handle: runFileTransfer},
	{Name: "from-network", Handle: runFromNetwork},
	{Name: "httpie", Handle: runHTTPie},
	{Name: "move-away", Handle: runMoveAway},
	{Name: "rsync", Handle: runRsync},
	{Name: "s3-upload", Handle: runS3Upload},
	{Name: "scp", Handle: runSCP},
	{Name: "socat", Handle: runSocat},
	{Name: "ssh", Handle: runSSH},
	{Name: "ssh-keygen", Handle: runSSHKeygen},
	{Name: "wget", Handle: runWget},
}
