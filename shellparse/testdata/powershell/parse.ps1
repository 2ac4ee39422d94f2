# For each piece of code in input.json: whether it parses, and the text of each word of each command in it.
using namespace System.Management.Automation.Language
$results = foreach ($code in Get-Content input.json -Raw | ConvertFrom-Json -DateKind String) {
    $errors = $null
    $tree = [Parser]::ParseInput($code, [ref]$null, [ref]$errors)
    $commands = foreach ($command in $tree.FindAll({ $args[0] -is [CommandAst] }, $true)) {
        $command.CommandElements.Extent.Text -join "`0"
    }
    @{ Parses = $errors.Count -eq 0; Commands = @($commands) }
}
ConvertTo-Json @($results) -Depth 3 | Set-Content output.json
