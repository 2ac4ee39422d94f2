# Runs each line of input.json in a session of its own, which starts in that line's folder.
$root = $PWD.Path
foreach ($trial in Get-Content input.json -Raw | ConvertFrom-Json) {
    [Environment]::CurrentDirectory = $trial.Dir
    $env:RECORD = $trial.Record
    $env:NAME = $null
    $session = [powershell]::Create([initialsessionstate]::CreateDefault2())
    $null = $session.Runspace.SessionStateProxy.Path.SetLocation($trial.Dir)
    if (-not $session.AddScript($trial.Line).BeginInvoke().AsyncWaitHandle.WaitOne(5000)) { $session.Stop() }
    $session.Runspace.Dispose()
}
Set-Content "$root/output.json" '[]'
