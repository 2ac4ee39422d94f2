package powershell

import (
	"slices"
	"strings"

	"github.com/progent-guard/guard/shellparse/internal/cmdline"
	"github.com/progent-guard/guard/shellparse/internal/match"
	"github.com/progent-guard/guard/shellparse/internal/process"
	"github.com/progent-guard/guard/shellparse/internal/programs"
	"github.com/progent-guard/guard/shellparse/internal/value"
)

// An implementation is the code for a cmdlet that makes objects or changes the session. It runs after the
// roles of the cmdlet's description have been applied.
type implementation struct {
	run func(*cmdletCall)
	// onlyReads is set if the cmdlet itself changes nothing outside the session.
	onlyReads bool
}

func builtin(name string) implementation {
	if run := readingBuiltin(name); run != nil {
		return implementation{run, true}
	}
	return implementation{run: changingBuiltin(name)}
}

func readingBuiltin(name string) func(*cmdletCall) {
	switch name {
	case "ForEach-Object":
		return forEachObject
	case "Where-Object":
		return whereObject
	case "Select-Object":
		return selectObject
	case "Group-Object":
		return groupObject
	case "Measure-Object":
		return measureObject
	case "Select-String":
		return selectString
	case "Add-Member":
		return addMember
	case "Write-Output", "Write-Host", "Write-Error", "Write-Warning", "Write-Verbose", "Write-Debug", "Write-Information", "Out-Host", "Out-Default":
		return write
	case "Out-Null":
		return func(*cmdletCall) {}
	case "Out-String":
		return func(c *cmdletCall) { c.emit(c.asText(c.printed(c.input()), c.on("Stream") == value.No)) }
	case "Get-Date":
		return getDate
	case "New-Guid":
		return func(c *cmdletCall) { c.emit(c.randomName()) }
	case "Get-ChildItem":
		return getChildItem
	case "Get-Item", "Resolve-Path", "Convert-Path":
		return getItem
	case "Get-Content":
		return getContent
	case "Test-Path":
		return func(c *cmdletCall) { c.emit(c.boolean(value.Maybe)) }
	case "Join-Path":
		return joinPaths
	case "Split-Path":
		return splitPath
	case "Get-Location":
		return func(c *cmdletCall) { c.emit(c.location()) }
	case "Set-Location", "Push-Location":
		return setLocation
	case "Pop-Location":
		return popLocation
	case "Get-Command":
		return getCommand
	case "Get-Variable", "Set-Variable", "New-Variable", "Remove-Variable", "Clear-Variable":
		return variableCmdlet
	case "Set-Alias", "New-Alias":
		return func(c *cmdletCall) { c.define("alias", c.text(c.get("Name")), str(c.text(c.get("Value")))) }
	case "Invoke-Expression":
		return invokeExpression
	case "Invoke-Command", "Measure-Command", "New-Module":
		return invokeCommand
	}
	return nil
}

func changingBuiltin(name string) func(*cmdletCall) {
	switch name {
	case "Set-Content", "Add-Content", "Clear-Content", "Out-File", "Tee-Object", "Set-Item", "Export-Csv":
		return setContent
	case "New-Item", "mkdir":
		return newItem
	case "Copy-Item", "Move-Item", "Rename-Item":
		return transferItem
	case "New-TemporaryFile":
		return func(c *cmdletCall) { c.emit(c.tempFile()) }
	case "New-PSDrive":
		return newDrive
	case "New-Object":
		return newObject
	case "Start-Job", "Start-ThreadJob":
		return func(c *cmdletCall) { c.job(func() { invokeCommand(c) }); c.emit(c.someName()) }
	case "Start-Process", "Invoke-Item":
		return startProcess
	case "Import-Module":
		return importModule
	case "Add-Type":
		return addType
	case "Invoke-History", "Enter-PSSession", "Enter-PSHostProcess", "Invoke-WmiMethod", "Invoke-CimMethod", "Import-Alias":
		return func(c *cmdletCall) {
			if !match.Any("Terminate|Get*", c.text(c.get("MethodName"))) {
				c.unknownCode("runs code that cannot be determined", "")
			}
		}
	}
	return nil
}

func (s *session) asText(content string, whole bool) object {
	if whole {
		return str(content)
	}
	return object{kind: lines, text: content}
}

func write(c *cmdletCall) {
	if c.name == "Write-Output" {
		c.emit(c.input())
	} else {
		c.show(append(c.given(), c.input())...)
	}
}

func getDate(c *cmdletCall) {
	date := c.someName()
	if format := c.text(c.get("Format", "UFormat")); !isPlainName(c.session, format) {
		date = c.unknown(format)
	}
	c.emit(date)
}

// getCommand gives an object that the call operator can run.
func getCommand(c *cmdletCall) {
	if name := c.get("Name"); name.kind == text && !hasWildcard(name.text) {
		c.emit(object{kind: text, class: commandClass, text: name.text})
	} else {
		c.emit(c.unknown())
	}
}

func variableCmdlet(c *cmdletCall) {
	modifier := strings.ToLower(c.text(c.get("Scope")))
	names := c.Values.Each(c.texts(c.get("Name"))...)
	if c.name == "Get-Variable" {
		for _, name := range value.OrElse(names, "*") {
			c.emit(c.output(c.getItem(driveItem{drive: "variable", name: name}, c.on("ValueOnly") == value.Yes), true))
		}
		return
	}
	o := c.input("Value")
	for _, name := range names {
		if !isScope(modifier) || len(names) > 1 || c.name == "Remove-Variable" && len(c.now.scopes) > 1 {
			// Which variable of that name it means is not followed.
			either := c.join(c.variable("", strings.ToLower(name)), o)
			c.setNamed("global", name, c.join(c.variable("global", strings.ToLower(name)), either))
			c.setNamed("", name, c.join(either, c.variable("global", strings.ToLower(name))))
		} else {
			c.setNamed(modifier, name, o)
		}
	}
}

func invokeExpression(c *cmdletCall) {
	c.process().DiscloseDeferred(c.trace(c.input("Command")))
	c.eachItem(c.input("Command"), maxListed, func(code object) { c.runCode(c.text(code), nil, nil, true) })
}

// invokeCommand runs the block or the file of a cmdlet such as Invoke-Command, here or on another machine.
func invokeCommand(c *cmdletCall) {
	items, exact := c.items(c.get("ArgumentList"))
	call := invocation{feed: c.feed, dotted: c.name == "Measure-Command" || c.name == "New-Module" || c.on("NoNewScope") == value.Yes}
	if c.has("ArgumentList") {
		if call.args = positional(items); !exact {
			call.args = []argument{c.unknownArguments(c.trace(items...))}
		}
	}
	if c.has("WorkingDirectory") {
		dir := c.process().InDir(c.fileName(c.text(c.get("WorkingDirectory")))).Dir
		c.move(func(at *place) { at.dir, at.startDir = dir, dir })
	}
	run := func() {
		for _, code := range c.values("InitializationScript", "ScriptBlock", "Expression") {
			c.invoke(code, call)
		}
		for _, name := range c.names(c.values("FilePath", "LiteralPath")) {
			c.runScript(c.fileName(name), call)
		}
	}
	remote := c.get("ComputerName", "HostName", "Session", "ConnectionUri", "VMName", "ContainerId")
	switch {
	case !remote.isNull() && !match.Any("localhost|.", c.summary(remote)):
		c.MayChange = true
		c.emit(c.derived(c.apart(func() {
			c.proc = c.process().On(&process.Remote{Name: value.Show(c.text(remote))}, "")
			c.now.places = []place{{dir: c.proc.Dir, startDir: c.proc.Dir, env: &environment{outer: c.proc.Env}}}
			run()
		})))
	case c.name == "Measure-Command":
		c.capture(run)
		c.emit(c.someName())
	default:
		run()
	}
}

func startProcess(c *cmdletCall) {
	c.LeavesRunning = c.LeavesRunning || c.on("Wait") != value.Yes
	p := c.process()
	if c.has("WorkingDirectory") {
		p = p.InDir(c.fileName(c.text(c.get("WorkingDirectory"))))
	}
	if env := c.get("Environment"); env.kind == table {
		for i, name := range env.cell.keys {
			p.Env = p.Env.Export(name, c.text(env.cell.items[i]))
		}
	}
	for _, path := range c.paths["RedirectStandardInput"] {
		p.Stdin = &process.Stream{Text: c.process().Content(path)}
	}
	// The arguments are joined with no quotes, and the program splits them again.
	words := cmdline.Split(c.concat(c.texts(c.get("ArgumentList")), " "))
	for _, name := range c.texts(c.get("FilePath", "Path", "LiteralPath")) {
		if output := c.launch(p, name, words); c.has("RedirectStandardOutput") {
			c.writeFiles(c.paths["RedirectStandardOutput"], c.printed(output), false)
		} else {
			c.show(output)
		}
	}
	if c.on("PassThru") != value.No {
		c.emit(c.someName())
	}
}

// launch starts a program, or opens a document or an address with its usual one. It returns what that prints.
func (s *session) launch(p process.Process, name string, args []process.Word) object {
	p.InLine, p.Stdout = false, process.Captured
	return object{kind: lines, text: s.Values.Map(s.Values.Alternatives(name), func(name string) string {
		if strings.Contains(name, "://") {
			s.launcher.NewCall(p).Apply(programs.Address, name)
			return ""
		}
		if name = s.fileName(name); !strings.Contains(name, "/") && strings.Contains(name, ".") && p.Mode(name, true).IsRegular() {
			name = "./" + name
		}
		_, extension := s.splitExtension(name)
		if name == "" || p.IsDir(name) && strings.ContainsAny(name, "./") ||
			value.Known(extension) && len(args) == 0 && !match.Any("|.exe|.com|.bat|.cmd|.ps1|.sh|.msi|.vbs|.js|.py|.lnk|.reg", extension) {
			return ""
		}
		words := append(process.Words(name), slices.Clone(args)...)
		for i, w := range words {
			if !readsOwnLine(s.Paths.Base(name)) {
				words[i].Text = s.withSlashes(w.Text)
			}
		}
		if match.Any(".ps1", extension) {
			words = append(process.Words("pwsh", "-File"), words...)
		}
		return p.Exec(words)
	})}
}

// importModule follows a module that is a script at a path. One that is installed is taken to only define commands.
func importModule(c *cmdletCall) {
	for _, name := range c.names(c.values("Name")) {
		if !strings.ContainsAny(name, `/\`) && !match.Any("*.ps*1", name) && !c.Values.Summary(name).Downloaded {
			continue
		}
		name = c.fileName(name)
		stem, extension := c.splitExtension(name)
		switch {
		case c.process().IsDir(name):
			name = joinPath(name, c.leaf(name)+".psm1")
		case match.Any(".psd1", extension):
			name = c.combine(c.parent(name), stem+".psm1", true)
		case match.Any(".dll", extension):
			c.process().Touch(process.Load, name)
			continue
		}
		c.runScript(name, invocation{dotted: true})
	}
}

func addType(c *cmdletCall) {
	if c.has("TypeDefinition") || c.has("MemberDefinition") || c.has("Path") && !match.Any("*.dll", c.text(c.get("Path"))) {
		c.unknownCode("compiles code that guard does not read", c.trace(c.given()...))
	}
}

func newObject(c *cmdletCall) {
	args, _ := c.items(c.get("ArgumentList"))
	if !c.has("ArgumentList") {
		args = nil
	}
	name := c.text(c.get("TypeName"))
	if c.has("ComObject") {
		name = "com." + c.text(c.get("ComObject"))
	}
	o := c.static(c.typeNamed(name), "new", args)
	if properties := c.get("Property"); o.kind == table && properties.kind == table {
		for i, key := range properties.cell.keys {
			c.putNew(o.cell, key, properties.cell.items[i])
		}
	} else if o.kind == table && c.has("Property") {
		c.putNew(o.cell, value.Top, c.derived(properties))
	}
	if o.kind == list {
		o = c.list([]object{o}, true) // it is one object, whatever it holds
	}
	c.emit(o)
}

func newDrive(c *cmdletCall) {
	root := c.text(c.get("Root"))
	if match.Any("Registry", c.text(c.get("PSProvider"))) {
		root = "Registry::" + root
	} else if _, elsewhere := c.driveItem(root); !elsewhere {
		root = c.process().Abs(c.fileName(root))
	}
	c.drives = with(c.drives, strings.ToLower(c.text(c.get("Name"))), root)
}
