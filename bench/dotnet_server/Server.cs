// The program behind server.nettrace: many threads serve made-up requests until its trace has the given size.
using System.Diagnostics.Tracing;
using System.Text.Json;
using System.Text.RegularExpressions;

[EventSource(Name = "Bench-Server")]
internal sealed class ServerEvents : EventSource
{
    public static readonly ServerEvents Log = new();

    [Event(1)] public void RequestStart(int id, string route) => WriteEvent(1, id, route);
    [Event(2)] public void RequestStop(int id, int bytes) => WriteEvent(2, id, bytes);
}

internal static class Server
{
    private static readonly Func<Random, int, int>[] Layers = [Authorise, Route, Retry, Query];
    private static volatile bool stopping;

    private static void Main(string[] args)
    {
        var (trace, bytes) = (args[0], long.Parse(args[1]));
        var workers = Enumerable.Range(0, 64).Select(i => new Thread(() => Serve(new Random(i))) { Name = $"worker-{i}" }).ToList();
        workers.ForEach(worker => worker.Start());
        while (new FileInfo(trace).Length < bytes)
        {
            Thread.Sleep(100);
        }
        stopping = true;
        workers.ForEach(worker => worker.Join());
    }

    private static void Serve(Random random)
    {
        for (var id = 0; !stopping; id++)
        {
            ServerEvents.Log.RequestStart(id, $"/orders/{random.Next(50)}");
            ServerEvents.Log.RequestStop(id, Next(random, random.Next(4, 16)));
        }
    }

    private static int Next(Random random, int depth) =>
        depth == 0 ? Respond(random) : Layers[random.Next(Layers.Length)](random, depth - 1);

    private static int Authorise(Random random, int depth) => Next(random, depth) + 1;
    private static int Route(Random random, int depth) => Next(random, depth) + 2;
    private static int Retry(Random random, int depth) => Next(random, depth) + 3;
    private static int Query(Random random, int depth) => Enumerable.Repeat(depth, 1).Sum(d => Next(random, d));

    private static int Respond(Random random)
    {
        var rows = Enumerable.Range(0, 20).ToDictionary(i => $"row{i}", _ => random.NextDouble());
        var matches = Regex.Count(JsonSerializer.Serialize(rows), @"\d\.\d+");
        Thread.Sleep(random.Next(1, 20));
        return matches;
    }
}
