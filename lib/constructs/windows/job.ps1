# The Job on a Windows node. It only prepares: stopping RKE2 may end this container, so a
# scheduled task runs swap.ps1. Each of the Job's pods runs all of this again.
# It is for Windows PowerShell 5.1. Flux and Kubernetes rewrite a dollar before a brace or a dollar.

$ErrorActionPreference = 'Stop'
$TaskName = 'rke2-upgrade'
$Tarball = 'rke2.windows-amd64.tar.gz'
$NodeName = $env:SYSTEM_UPGRADE_NODE_NAME
$Tag = $env:SYSTEM_UPGRADE_PLAN_LATEST_VERSION
$Image = Join-Path $env:CONTAINER_SANDBOX_MOUNT_POINT 'bin'

# Both its name and its path can be chosen at installation.
function Find-Service {
  $found = @(Get-CimInstance Win32_Service | Where-Object PathName -Match '[\\/]rke2\.exe"? ')
  if ($found.Count -ne 1) { throw "Found $($found.Count) services that run rke2.exe, not one." }
  $binary = [regex]::Match($found[0].PathName, '^"?(.+?rke2\.exe)', 'IgnoreCase').Groups[1].Value
  @{ Name = $found[0].Name; Binary = $binary }
}

# RKE2 unpacks each release's kubelet into a folder named after it, revision and all.
function Find-Kubelet {
  $process = Get-CimInstance Win32_Process -Filter "Name = 'kubelet.exe'" | Select-Object -First 1
  if (-not $process.ExecutablePath) { throw 'No kubelet of RKE2 is running.' }
  $folder = Split-Path $process.ExecutablePath
  # Before April 2024, RKE2 started it through a link to that folder.
  $target = (Get-Item -LiteralPath $folder).Target
  if ($target) { $folder = "$target" }
  $ofRelease = '^(.+)[\\/]data[\\/](v[\d.]+(?:-rc\d+)?-rke2r\d+)-\w+[\\/]bin$'
  if ($folder -notmatch $ofRelease) { throw "The kubelet's folder $folder names no release." }
  @{
    Tag = $Matches[2]
    Kubectl = Join-Path $folder 'kubectl.exe'
    Kubeconfig = Join-Path $Matches[1] 'agent/kubelet.kubeconfig'
  }
}

# As the kubelet, since a Windows host cannot count on reaching the API server's Service.
function Invoke-Kubectl {
  $kubelet = Find-Kubelet
  & $kubelet.Kubectl --kubeconfig $kubelet.Kubeconfig @args
  if ($LASTEXITCODE -ne 0) { throw "kubectl $($args[0]) failed on the Node $NodeName." }
}

# The kubelet's version has no revision, so the gate goes by this.
function Publish-Release {
  $release = (Find-Kubelet).Tag -replace '(-rc\d+)?-rke2r', '+rke2r'
  Invoke-Kubectl annotate node $NodeName --overwrite "rke2-upgrade/release=$release"
}

function ConvertTo-Version($tag) {
  [version]($tag -replace '^v([\d.]+).*-rke2r(\d+)$', '$1.$2')
}

function Assert-Checksum {
  $line = Get-Content (Join-Path $Image 'sha256sum-amd64.txt') |
    Where-Object { ($_.Trim() -split '[\s*]+')[-1] -eq $Tarball }
  $actual = (Get-FileHash (Join-Path $Image $Tarball) -Algorithm SHA256).Hash
  if ($actual -ne ("$line" -split '\s')[0]) { throw "$Tarball does not have its checksum." }
}

function Assert-Admission {
  $admitted = Invoke-Kubectl get node $NodeName -o 'jsonpath={.metadata.labels.rke2-upgrade/admitted}'
  if ($admitted -ne $Tag) { throw "The gate has not admitted this node to $Tag." }
}

function Wait-Swap {
  # A task that has just been started takes a moment to show as running.
  do {
    Start-Sleep -Seconds 5
    $task = Get-ScheduledTask -TaskName $TaskName -ErrorAction SilentlyContinue
  } while ($task.State -in 'Running', 'Queued')
}

function Start-Swap($service, $folder) {
  New-Item -ItemType Directory -Force -Path $folder | Out-Null
  tar.exe -xzf (Join-Path $Image $Tarball) -C $folder bin/rke2.exe
  if ($LASTEXITCODE -ne 0) { throw "$Tarball could not be unpacked into $folder." }

  # A swap that a reboot has cut short may have replaced the binary already.
  $previous = Join-Path $folder 'previous.exe'
  if (-not (Test-Path -LiteralPath $previous)) {
    Copy-Item -LiteralPath $service.Binary "$previous.part" -Force
    Move-Item -LiteralPath "$previous.part" $previous
  }

  $script = Join-Path $folder 'swap.ps1'
  $order = @{ Service = $service.Name; Binary = $service.Binary; Tag = $Tag }
  Set-Content -LiteralPath $script $env:RKE2_UPGRADE_SWAP_SCRIPT
  Set-Content -LiteralPath (Join-Path $folder 'order.json') (ConvertTo-Json $order) -Encoding UTF8

  $arguments = "-NoProfile -NonInteractive -ExecutionPolicy Bypass -File `"$script`""
  $action = New-ScheduledTaskAction -Execute 'powershell.exe' -Argument $arguments
  Register-ScheduledTask -TaskName $TaskName -Action $action -User SYSTEM -RunLevel Highest -Force | Out-Null
  Assert-Admission
  Start-ScheduledTask -TaskName $TaskName
}

# Or each of the Job's retries would restart the node into a release that has failed there.
function Assert-NotFailed($folder) {
  $failure = Join-Path $folder 'failure.txt'
  if (Test-Path -LiteralPath $failure) {
    throw "$(Get-Content -LiteralPath $failure) To try again, remove $failure on the host."
  }
}

function Invoke-Upgrade($service) {
  $folder = Join-Path (Split-Path $service.Binary) "rke2-upgrade/$Tag"
  Wait-Swap
  Assert-NotFailed $folder
  $running = (Find-Kubelet).Tag
  if ((ConvertTo-Version $running) -gt (ConvertTo-Version $Tag)) {
    throw "The node runs $running, and is never downgraded."
  }
  if ($running -ne $Tag) {
    Assert-Admission
    Start-Swap $service $folder
    Wait-Swap
    Assert-NotFailed $folder
    if ((Find-Kubelet).Tag -ne $Tag) { throw "The scheduled task $TaskName ended without a result." }
  }
}

try {
  $service = Find-Service
  Assert-Checksum
  if (-not $env:RKE2_UPGRADE_CHECK_ONLY) { Invoke-Upgrade $service }
  Publish-Release
} catch {
  $why = $_.Exception.Message
  $log = Join-Path $env:CONTAINER_SANDBOX_MOUNT_POINT 'dev/termination-log'
  Set-Content -LiteralPath $log $why -ErrorAction SilentlyContinue
  Write-Output $why
  exit 1
}
