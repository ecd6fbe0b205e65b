# Stops RKE2, swaps its binary and starts it, as a scheduled task that outlives the Job's container.
# The service itself is never edited, so it keeps its environment and its start type.

$ErrorActionPreference = 'Stop'
$Order = Get-Content -LiteralPath (Join-Path $PSScriptRoot 'order.json') -Raw | ConvertFrom-Json
$StopSeconds = 120
# It has to pull its runtime image first.
$StartSeconds = 600
$SteadySeconds = 30

# Before April 2024, RKE2 started it through a link to its release's folder.
function Test-IsNew($kubelet) {
  $folder = Split-Path $kubelet.ExecutablePath
  $target = (Get-Item -LiteralPath $folder -ErrorAction SilentlyContinue).Target
  "$folder $target" -like "*$($Order.Tag)-*"
}

function Wait-Stopped {
  foreach ($second in 1..$StopSeconds) {
    # The service reports Stopped before its process has let go of the file.
    $isStopped = (Get-Service -Name $Order.Service).Status -eq 'Stopped'
    if ($isStopped -and -not (Get-Process -Name rke2 -ErrorAction SilentlyContinue)) { return $true }
    Start-Sleep -Seconds 1
  }
  $false
}

function Stop-Rke2 {
  Stop-Service -Name $Order.Service -Force -NoWait
  if (Wait-Stopped) { return }
  Stop-Process -Name rke2 -Force -ErrorAction SilentlyContinue
  if (-not (Wait-Stopped)) { throw "it did not stop within $StopSeconds s, nor when it was killed" }
}

# A virus scanner may hold a new file for a moment.
function Invoke-Patiently($step) {
  foreach ($try in 1..5) {
    try { return & $step } catch { if ($try -eq 5) { throw } }
    Start-Sleep -Seconds 3
  }
}

# One process has to last: RKE2 starts a kubelet that crashes again and again.
function Wait-NewKubelet {
  $steadyFor = 0
  foreach ($second in 1..$StartSeconds) {
    $kubelet = Get-CimInstance Win32_Process -Filter "Name = 'kubelet.exe'" |
      Where-Object { $_.ExecutablePath -and (Test-IsNew $_) }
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
  Invoke-Patiently { Move-Item -LiteralPath $part $Order.Binary -Force }
}

function Restore-Rke2 {
  $previous = Join-Path $PSScriptRoot 'previous.exe'
  $isIntact = (Test-Path -LiteralPath $Order.Binary) -and
    (Get-FileHash -LiteralPath $Order.Binary).Hash -eq (Get-FileHash -LiteralPath $previous).Hash
  try {
    if (-not $isIntact) {
      Stop-Rke2
      Install-Binary 'previous.exe'
    }
  } finally {
    # Windows does not restart a service that was stopped on purpose.
    Invoke-Patiently { Start-Service -Name $Order.Service }
  }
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
