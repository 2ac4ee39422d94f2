// Package runners handles task runners and package managers, by following the tasks that the project defines.
package runners

import "github.com/progent-guard/guard/shellparse/internal/invoke"

// Handlers lists the package's handlers.
var Handlers = []invoke.Named{
	{Name: "just", Handle: runJust},
	{Name: "make", Handle: runMake},
	{Name: "npm-run", Handle: runNpmRun},
	{Name: "package-scripts", Handle: runPackageScripts},
	{Name: "workspaces", Handle: runInWorkspaces},
	{Name: "yarn-foreach", Handle: runYarnForeach},
	{Name: "yarn-workspace", Handle: runYarnWorkspace},
}
