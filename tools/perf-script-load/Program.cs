// Loads the text of `perf script` as PerfView does, for the benchmark to time.
using Microsoft.Diagnostics.Tracing.StackSources;

if (args is not [var path] || !path.EndsWith(".data.txt"))
{
    Console.Error.WriteLine("usage: run FILE.data.txt    prints how many samples TraceEvent finds");
    return args is ["--help"] ? 0 : 2;
}
int samples = new LinuxPerfScriptStackSource(path, doThreadTime: false).SampleIndexLimit;
Console.WriteLine(samples);
return samples > 0 ? 0 : 1;
