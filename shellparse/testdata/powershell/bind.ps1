# For each cmdlet or alias in input.json that exists here: calls with shortened and positional parameters, and what they bind.
using namespace System.Management.Automation.Language
$results = foreach ($name in Get-Content input.json -Raw | ConvertFrom-Json) {
    $command = Get-Command ([WildcardPattern]::Escape($name)) -CommandType Alias, Cmdlet -ErrorAction Ignore
    if (-not $command) { continue }
    $lines = "$name v1", "$name v1 v2"
    if ($command.CommandType -eq 'Cmdlet') {
        $lines += foreach ($parameter in $command.Parameters.Values) {
            foreach ($spelling in @($parameter.Name) + $parameter.Aliases) {
                1, 2, 3, $spelling.Length | Where-Object { $_ -le $spelling.Length } | ForEach-Object {
                    "$name -$($spelling.Substring(0, $_).ToLower())$(if (-not $parameter.SwitchParameter) { ' v1' })"
                }
            }
        }
    }
    foreach ($line in $lines | Sort-Object -Unique) {
        $call = [Parser]::ParseInput("& $line", [ref]$null, [ref]$null).Find({ $args[0] -is [CommandAst] }, $true)
        $binding = [StaticParameterBinder]::BindCommand($call, $true)
        if ($binding.BindingExceptions.Count) { continue }
        $bound = foreach ($entry in $binding.BoundParameters.GetEnumerator()) {
            @{ Names = @($entry.Key) + @($entry.Value.Parameter.Aliases); Value = "$($entry.Value.Value.Extent.Text)" }
        }
        @{ Line = $line; Cmdlet = ($command.ResolvedCommand ?? $command).Name; Bound = @($bound) }
    }
}
ConvertTo-Json @($results) -Depth 5 | Set-Content output.json
