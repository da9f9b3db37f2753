# Installs pmb on Windows, in %LOCALAPPDATA%\Programs\pmb or in the folder that PMB_INSTALL_DIR names.
# packaging/installers.py fills in the release.

# All work is in a block, so that `iex` changes none of the caller's variables.
& {
    $ErrorActionPreference = 'Stop'
    # Windows PowerShell downloads many times slower while it shows the progress.
    $ProgressPreference = 'SilentlyContinue'

    [string] $release = '@RELEASE@'
    # Each line has an archive's SHA-256 and its name.
    [string] $archives = '@ARCHIVES@'

    # An emulated PowerShell has the emulated processor in its own variable, but not in the machine's.
    $processors = $env:PROCESSOR_ARCHITECTURE, [Environment]::GetEnvironmentVariable('PROCESSOR_ARCHITECTURE', 'Machine')
    $lines = $archives -split "`r?`n"
    [string] $line = $lines | Where-Object { $_ -like '*-aarch64-pc-windows-msvc.zip' -and $processors -contains 'ARM64' }
    # Windows on Arm can run this build too.
    if (-not $line) { $line = $lines | Where-Object { $_ -like '*-x86_64-pc-windows-msvc.zip' } }
    if (-not $line) { throw 'pmb was not installed: this release has no build for Windows' }
    [string] $checksum, [string] $archive = $line -split ' +'
    [string] $folder = $env:PMB_INSTALL_DIR
    if (-not $folder) { $folder = Join-Path $env:LOCALAPPDATA 'Programs\pmb' }
    [string] $program = Join-Path $folder 'pmb.exe'
    [string] $scratch = Join-Path $folder ".pmb-install.$([guid]::NewGuid())"
    $null = [IO.Directory]::CreateDirectory($scratch)
    try {
        [string] $zip = Join-Path $scratch $archive
        Invoke-WebRequest -UseBasicParsing -Uri "$release/$archive" -OutFile $zip
        if ((Get-FileHash -LiteralPath $zip -Algorithm SHA256).Hash -ne $checksum) {
            throw "pmb was not installed: $archive has the wrong checksum; try again"
        }
        Expand-Archive -LiteralPath $zip -DestinationPath $scratch
        # Windows lets a running program be renamed, but not overwritten or deleted.
        if (Test-Path -LiteralPath $program) { Move-Item -LiteralPath $program "$program.$([guid]::NewGuid()).old" }
        Move-Item -LiteralPath (Join-Path ($zip -replace '\.zip$') 'pmb.exe') $program
        Get-ChildItem -LiteralPath $folder -Filter 'pmb.exe.*.old' | Remove-Item -ErrorAction SilentlyContinue
    } finally {
        Remove-Item -LiteralPath $scratch -Recurse -Force
    }

    Write-Output "Installed pmb as $program."
    if ($env:PATH -split [IO.Path]::PathSeparator -contains $folder) {
        Write-Output 'Now run: pmb setup'
    } else {
        Write-Output "Add $folder to your PATH, and run: pmb setup"
    }
}
