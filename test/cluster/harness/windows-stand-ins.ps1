# Stand-ins for what only Windows has. The host's state is files in $env:TEST_HOST, since the
# Job and its scheduled task are two processes. A file in faults/ makes that step fail.

function Get-State($name) { Get-Content "$env:TEST_HOST/$name" -ErrorAction SilentlyContinue }
function Set-State($name, $value) { Set-Content "$env:TEST_HOST/$name" $value }
function Write-Call($text) { Add-Content "$env:TEST_HOST/calls" $text }
function Test-Fault($name) { Test-Path "$env:TEST_HOST/faults/$name" }

function Start-Sleep { [Threading.Thread]::Sleep([int](-not $env:TEST_IS_TASK) * 100) }
function tar.exe { tar @args }

function Get-CimInstance($ClassName) {
  if ($ClassName -eq 'Win32_Service') {
    [pscustomobject]@{ Name = 'Spooler'; PathName = 'C:\Windows\spoolsv.exe' }
    if (Test-Fault 'no-service') { return }
    return [pscustomobject]@{ Name = 'my-rke2'; PathName = "`"$env:TEST_BINARY`" agent --config c.yaml" }
  }
  $tag = Get-State 'running'
  if (-not $tag -or ($tag -eq $env:TEST_NEW -and (Test-Fault 'no-kubelet'))) { return }
  $crashes = $tag -eq $env:TEST_NEW -and (Test-Fault 'kubelet-crashes')
  [pscustomobject]@{
    ProcessId = if ($crashes) { Get-Random } else { 7 }
    ExecutablePath = "$env:TEST_HOST/rke2/$(if (Test-Fault 'link') { 'bin' } else { "data/$tag-0a1b2c/bin" })/kubelet.exe"
  }
}

function Get-Service { @{ Status = if (Get-State 'running') { 'Running' } else { 'Stopped' } } }
function Get-Process { if ((Get-State 'running') -or (Test-Fault 'process-lingers')) { 'rke2' } }

function Stop-Process { if (Test-Fault 'killable') { Remove-Item "$env:TEST_HOST/faults/process-lingers" } }

function Stop-Service($Name) {
  Write-Call "stop $Name"
  if (Test-Fault 'stop') { throw 'Access is denied' }
  Set-State 'running' ''
  if (Test-Fault 'container-dies') { Microsoft.PowerShell.Management\Stop-Process -Id $env:TEST_JOB_ID -Force -ErrorAction SilentlyContinue }
  if (Test-Fault 'host-reboots') { [Environment]::Exit(1) }
}

# A binary is a file that holds its release.
function Start-Service($Name) {
  $tag = Get-Content $env:TEST_BINARY
  Write-Call "start $Name $tag"
  if ((Test-Fault 'any-start') -or ($tag -eq $env:TEST_NEW -and (Test-Fault 'start'))) {
    throw 'The service did not start'
  }
  ln -sfn "$env:TEST_HOST/rke2/data/$tag-0a1b2c/bin" "$env:TEST_HOST/rke2/bin"
  Set-State 'running' $tag
}

function Move-Item {
  if ($env:TEST_IS_TASK -and (Test-Fault 'swap')) { throw 'The file is in use' }
  Microsoft.PowerShell.Management\Move-Item @args
}

function New-ScheduledTaskAction($Execute, $Argument) { $Argument }
function Register-ScheduledTask($Action) {
  if (Test-Fault 'register') { throw 'The Task Scheduler is not running' }
  Set-State 'task' ($Action -replace '.*-File "(.*)"$', '$1')
}
function Get-ScheduledTask {
  if (Get-State 'task') { @{ State = if (Test-Path "$env:TEST_HOST/task-runs") { 'Running' } else { 'Ready' } } }
}
function Start-ScheduledTask {
  Set-State 'task-runs' ''
  $env:TEST_JOB_ID, $env:TEST_TASK, $env:TEST_PWSH = $PID, (Get-State 'task'), [Environment]::ProcessPath
  $run = 'TEST_IS_TASK=1 "$TEST_PWSH" -NoProfile -Command ''. $env:TEST_STAND_INS; & $env:TEST_TASK'''
  sh -c "($run; rm `"`$TEST_HOST/task-runs`") > `"`$TEST_HOST/task.log`" 2>&1 < /dev/null &"
}
