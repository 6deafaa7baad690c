"""Builds testdata's .NET workload, and sets the runtime up to record it."""

import shutil

from harness import ROOT, TESTDATA, run_program

MARKER = "[outside managed code]"


def build_workload(folder):
    shutil.copy(TESTDATA / "nettrace/workload.cs", folder)
    shutil.copy(ROOT / "bench/dotnet_server/server.csproj", folder / "workload.csproj")
    quiet = {"DOTNET_CLI_TELEMETRY_OPTOUT": 1, "DOTNET_NOLOGO": 1}
    run_program("dotnet", "build", folder, "-c", "Release", "-o", folder / "out", "--disable-build-servers", env=quiet)
    return folder / "out/workload.dll"


def event_pipe(output, providers, **settings):
    """The environment in which the runtime writes a trace."""
    settings |= {"OutputPath": output, "Config": ",".join(providers)}
    return {"DOTNET_EnableEventPipe": 1} | {f"DOTNET_EventPipe{key}": value for key, value in settings.items()}
