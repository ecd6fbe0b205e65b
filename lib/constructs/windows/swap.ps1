# Stops RKE2, swaps its binary and starts it, as a scheduled task that outlives the Job's container.
# The service itself is never edited, so it keeps its environment and its start type.

$ErrorActionPreference = 'Stop'
$Order = Get-Content -LiteralPath (Join-Path $PSScriptRoot 'order.json') -Raw | ConvertFrom-Json
$StopSeconds = 120
# It has to pull its runtime image first.
$StartSeconds = 600
$SteadySeconds = 30

function Get-Kubelets {
  Get-CimInstance Win32_Process -Filter "Name = 'kubelet.exe'"
}

function Stop-Rke2 {
  Stop-Service -Name $Order.Service -Force -NoWait
  foreach ($second in 1..$StopSeconds) {
    # The service reports Stopped before its process has let go of the file.
    $isStopped = (Get-Service -Name $Order.Service).Status -eq 'Stopped'
    if ($isStopped -and -not (Get-Process -Name rke2 -ErrorAction SilentlyContinue)) { return }
    Start-Sleep -Seconds 1
  }
  throw "it did not stop within $StopSeconds s"
}

# One process has to last: RKE2 starts a kubelet that crashes again and again.
function Wait-NewKubelet {
  $steadyFor = 0
  foreach ($second in 1..$StartSeconds) {
    $kubelet = Get-Kubelets | Where-Object ExecutablePath -Like "*$($Order.Tag)-*"
    if ($kubelet -and $kubelet.ProcessId -eq $lastId) { $steadyFor++ } else { $steadyFor = 0 }
    if ($steadyFor -ge $SteadySeconds) { return }
    $lastId = $kubelet.ProcessId
    Start-Sleep -Seconds 1
  }
  throw "its kubelet did not stay up within $StartSeconds s"
}

# Renamed into place, so that the service never finds half a binary.
function Install-Binary($name) {
  $part = "$($Order.Binary).part"
  Copy-Item -LiteralPath (Join-Path $PSScriptRoot $name) $part -Force
  Move-Item -LiteralPath $part $Order.Binary -Force
}

function Restore-Rke2 {
  $previous = Join-Path $PSScriptRoot 'previous.exe'
  $isIntact = (Test-Path -LiteralPath $Order.Binary) -and
    (Get-FileHash -LiteralPath $Order.Binary).Hash -eq (Get-FileHash -LiteralPath $previous).Hash
  if (-not $isIntact) {
    Stop-Rke2
    Install-Binary 'previous.exe'
  }
  Start-Service -Name $Order.Service
}

function Write-Failure($text) {
  Set-Content -LiteralPath (Join-Path $PSScriptRoot 'failure.txt') $text -ErrorAction Continue
}

try {
  Stop-Rke2
  Install-Binary 'bin/rke2.exe'
  Start-Service -Name $Order.Service
  Wait-NewKubelet
} catch {
  $failure = "RKE2 could not be restarted into $($Order.Tag): $($_.Exception.Message)."
  try {
    Restore-Rke2
    Write-Failure "$failure The old binary is back."
  } catch {
    Write-Failure "$failure Nor could the old binary be started: $($_.Exception.Message)."
  }
  exit 1
}

# Only the last binary is kept.
Get-ChildItem -LiteralPath (Split-Path $PSScriptRoot) -Directory |
  Where-Object Name -NE $Order.Tag |
  Remove-Item -Recurse -Force
Remove-Item -LiteralPath (Join-Path $PSScriptRoot 'bin') -Recurse -Force
