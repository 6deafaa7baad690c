// Spends its time in Sum, which the JIT compiles at several tiers, and in Random.NextBytes, which stays precompiled
// because it is called too seldom to be compiled again.
using System;
using System.Collections.Generic;
using System.Runtime.CompilerServices;

namespace Shop;

struct Price { public long Cents; }

class Box<T>
{
    public class Lid
    {
        [MethodImpl(MethodImplOptions.NoInlining)]
        public static long Open(T item, List<string> labels, ref Price price, byte[] noise)
        {
            for (int i = 0; i < 400; i++) price.Cents += Program.Sum(500_000);
            Program.Fill(noise);
            return price.Cents;
        }
    }
}

static class Program
{
    [MethodImpl(MethodImplOptions.NoInlining)]
    public static long Sum(int count)
    {
        long sum = 0;
        for (int i = 0; i < count; i++) sum += i ^ (sum >> 3);
        return sum;
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    public static void Fill(byte[] noise)
    {
        for (int seed = 0; seed < 10; seed++) new Random(seed).NextBytes(noise);
    }

    static void Main()
    {
        var price = new Price();
        Box<string>.Lid.Open("tea", new List<string>(), ref price, new byte[6 << 20]);
    }
}
